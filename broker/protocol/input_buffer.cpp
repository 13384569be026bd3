#include "broker/protocol/input_buffer.hpp"

#include "store/base/block_pool.hpp"
#include "store/base/bytes.hpp"

#include <algorithm>
#include <utility>

namespace troupe {

namespace {

using pool = block_pool<std::size_t{64} * 1024 - 16>;
/// For a client that has just filled a block. Larger blocks take fewer system calls.
using burst_pool = block_pool<std::size_t{256} * 1024 - 16>;

constexpr std::size_t min_read_bytes = 4096;
constexpr std::size_t max_growth = 16;
/// Read first of a request that is likely to be large, to learn its size.
constexpr std::size_t probe_bytes = 8192;

/// Capacity for the few short options that may follow a large value.
constexpr std::size_t trailer_bytes = 256;

shared_bytes allocate_block(std::size_t min_bytes) {
  return min_bytes <= pool::block_bytes ? pool::acquire_block() : shared_bytes{min_bytes};
}

} // namespace

std::span<char> input_buffer::prepare(awaited_value value) {
  const std::size_t missing = value.end - std::min(value.end, size());
  if (size() > 0)
    expects_large_ =
        missing > 0 && value.end > pool::block_bytes && value.size >= value.end / 8 * 7;
  if (size() > 0 && expects_large_)
    return get_free_space().size() < missing ? prepare_large(value.end + trailer_bytes)
                                             : get_free_space();
  if (get_free_space().empty() ||
      (get_free_space().size() < min_read_bytes && size() < block_.capacity() / 2)) {
    const bool bursts = is_bursting() && size() * 2 <= burst_pool::block_bytes;
    move_to(bursts ? burst_pool::acquire_block() : allocate_block(size() * 2));
  }
  return std::exchange(expects_large_, false) ? get_free_space(probe_bytes) : get_free_space();
}

/// A value that is most of its request gets a block of its size, and can then stay in it. Bytes
/// that are read before that must be copied, so only the minimum for allocating the block is read.
std::span<char> input_buffer::prepare_large(std::size_t request_bytes) {
  const std::size_t min_received_bytes = request_bytes / max_growth + 1;
  if (size() >= min_received_bytes) {
    move_to(shared_bytes{request_bytes});
    return get_free_space();
  }
  if (get_free_space().empty())
    move_to(allocate_block(std::min(min_received_bytes, size() * max_growth)));
  return get_free_space(std::max(min_received_bytes - size(), probe_bytes));
}

std::span<char> input_buffer::get_free_space(std::size_t max_bytes) const {
  return {block_.data() + end_, std::min(block_.capacity() - end_, max_bytes)};
}

bool input_buffer::is_bursting() const {
  return end_ == block_.capacity() &&
         (end_ == pool::block_bytes || end_ == burst_pool::block_bytes);
}

void input_buffer::move_to(shared_bytes block) {
  end_ = put(block.data(), {block_.data() + begin_, size()}) - block.data();
  begin_ = 0;
  std::swap(block_, block);
  block.capacity() == burst_pool::block_bytes ? burst_pool::release_block(std::move(block))
                                              : pool::release_block(std::move(block));
}

void input_buffer::trim() {
  const bool is_oversized =
      begin_ > pool::block_bytes || block_.capacity() == burst_pool::block_bytes;
  if (size() == 0)
    move_to({});
  else if (is_oversized && size() < pool::block_bytes / 2 && !is_bursting())
    move_to(pool::acquire_block());
}

} // namespace troupe
