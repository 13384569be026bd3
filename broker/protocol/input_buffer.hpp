#pragma once

#include "store/base/shared_bytes.hpp"

#include <cstdint>
#include <span>

namespace troupe {

/// The argument that a parser is in the middle of: its size, and where in the input it will end.
struct awaited_value {
  std::size_t size = 0;
  std::size_t end = 0;
};

/// Bytes received and not yet parsed, in one piece. Requests are parsed in place and keep the
/// block alive, so bytes that have been consumed are never overwritten while they are shared.
class input_buffer {
public:
  std::size_t size() const { return end_ - begin_; }
  std::span<char> bytes() const { return {block_.data() + begin_, size()}; }
  const shared_bytes& block() const { return block_; }

  /// Free space to read into. Whatever size was declared, the buffer grows only in proportion to
  /// the bytes that have arrived.
  std::span<char> prepare(awaited_value value);
  void commit(std::size_t size) { end_ += size; }
  void consume(std::size_t size) { begin_ += size; }

  /// Releases the block if it is empty, and a large block if it is nearly empty.
  void trim();

private:
  std::span<char> prepare_large(std::size_t request_bytes);
  std::span<char> get_free_space(std::size_t max_bytes = SIZE_MAX) const;
  bool is_bursting() const;
  void move_to(shared_bytes block);

  shared_bytes block_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool expects_large_ = false; // The last request that came in parts was mostly one large value.
};

} // namespace troupe
