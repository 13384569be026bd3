#include "store/types/heap_string.hpp"

#include "store/base/relocator.hpp"
#include "store/keys/value_saver.hpp"

namespace troupe {

/// Holding a reference is enough to snapshot the block, because it is copy-on-write.
std::unique_ptr<value_saver> large_string::start_saving(const key_writer& key) {
  struct shared_block_saver final : value_saver {
    shared_block_saver(const key_writer& key, const large_string& value)
        : value_saver(key), block(value.block), bytes(value.bytes) {}
    bool save_until(std::size_t /*size*/) override {
      write(effect::string_assign, shared_text{bytes, block}, std::optional<due_time>{});
      return true;
    }
    shared_bytes block;
    std::string_view bytes;
  };
  return std::make_unique<shared_block_saver>(key, *this);
}

std::uint64_t large_string::relocate_parts(std::uint64_t /*cursor*/, relocator& mover) {
  if (block.unique() && mover.should_move(block.data())) {
    shared_bytes copy{bytes.size()};
    bytes = {copy.data(), put(copy.data(), bytes)};
    block = std::move(copy);
  }
  return 0;
}

} // namespace troupe
