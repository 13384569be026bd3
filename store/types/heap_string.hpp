#pragma once

#include "store/base/bytes.hpp"
#include "store/base/shared_bytes.hpp"
#include "store/keys/heap_value.hpp"

namespace troupe {

/// A string that is too long to be packed: a `large_string` or a `sparse_string`.
struct heap_string : heap_value {
  explicit heap_string(bool is_sparse) : sparse(is_sparse) {}

  const bool sparse;
};

/// A string in a reference-counted block, which unsent replies may share.
struct large_string final : heap_string {
  large_string(shared_bytes owner, std::string_view value)
      : heap_string(false), block(std::move(owner)), bytes(value) {}

  /// The bytes are left for the caller to fill.
  static std::unique_ptr<large_string> make(std::size_t size, std::size_t capacity) {
    const shared_bytes block{capacity};
    return std::make_unique<large_string>(block, std::string_view{block.data(), size});
  }

  bool free_incrementally(std::size_t& /*budget*/) noexcept override { return true; }
  std::unique_ptr<heap_value> clone() const override {
    return std::make_unique<large_string>(block, bytes);
  }
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override;
  std::size_t bytes_held() const override { return bytes.size(); }

  bool has_capacity_for(std::size_t size) const {
    return bytes.data() - block.data() + size <= block.capacity();
  }
  /// Requires `block.unique()`.
  char* data() const { return const_cast<char*>(bytes.data()); }

  shared_bytes block;
  std::string_view bytes;
};

} // namespace troupe
