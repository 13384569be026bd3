#include "store/base/output_buffer.hpp"

#include "store/base/block_pool.hpp"

#include <algorithm>

namespace troupe {

namespace {

using pool = block_pool<std::size_t{16} * 1024 - 16>;

constexpr std::size_t max_block_bytes = std::size_t{256} * 1024 - 16;

} // namespace

void output_buffer::swap(output_buffer& other) noexcept {
  std::swap(sealed_, other.sealed_);
  std::swap(first_, other.first_);
  std::swap(sealed_bytes_, other.sealed_bytes_);
  std::swap(block_, other.block_);
  std::swap(start_, other.start_);
  std::swap(cursor_, other.cursor_);
  std::swap(end_, other.end_);
  std::swap(has_overflowed_, other.has_overflowed_);
}

void output_buffer::seal() {
  if (cursor_ == start_)
    return;
  sealed_.push_back({block_, {start_, cursor_}});
  sealed_bytes_ += cursor_ - start_;
  start_ = cursor_;
}

void output_buffer::release_block() {
  pool::release_block(std::move(block_));
  start_ = cursor_ = end_ = nullptr;
}

void output_buffer::start_block(std::size_t size) {
  seal();
  const std::size_t capacity = std::max(size, std::min(sealed_bytes_ / 2, max_block_bytes));
  // The first block past the limit is a new one, since other buffers may share those before it.
  if (!has_overflowed_ || block_.capacity() < size)
    block_ = capacity <= pool::block_bytes ? pool::acquire_block() : shared_bytes{capacity};
  has_overflowed_ |= sealed_bytes_ > size_limit_;
  start_ = cursor_ = block_.data();
  end_ = start_ + block_.capacity();
}

void output_buffer::append(std::string_view bytes, const shared_bytes& owner) {
  if (bytes.size() < min_borrowed_bytes)
    return append(bytes);
  seal();
  sealed_.push_back({owner, bytes});
  sealed_bytes_ += bytes.size();
}

void output_buffer::append(output_buffer other) {
  if (empty())
    return swap(other);
  has_overflowed_ |= other.has_overflowed_;
  for (const chunk& part : std::span{other.sealed_}.subspan(other.first_))
    append(part.bytes, part.owner);
  append({other.start_, other.cursor_}, other.block_);
}

void output_buffer::truncate(std::size_t size) {
  if (size >= sealed_bytes_) {
    cursor_ = start_ + (size - sealed_bytes_);
    return;
  }
  release_block();
  while (sealed_bytes_ > size) {
    std::string_view& last = sealed_.back().bytes;
    const std::size_t removed_bytes = std::min(last.size(), sealed_bytes_ - size);
    sealed_bytes_ -= removed_bytes;
    last.remove_suffix(removed_bytes);
    if (last.empty())
      sealed_.pop_back();
  }
}

output_buffer output_buffer::take_front(std::size_t size) {
  if (size == this->size())
    return std::move(*this);
  output_buffer front;
  front.has_overflowed_ = has_overflowed_;
  if (size > sealed_bytes_)
    seal();
  for (std::size_t index = first_; front.sealed_bytes_ < size; ++index) {
    const std::string_view bytes = sealed_[index].bytes.substr(0, size - front.sealed_bytes_);
    front.sealed_.push_back({sealed_[index].owner, bytes});
    front.sealed_bytes_ += bytes.size();
  }
  consume(size);
  return front;
}

std::vector<std::string_view> output_buffer::get_chunks() const {
  std::vector<std::string_view> chunks(sealed_.size() - first_ + 1);
  chunks.resize(gather(chunks));
  return chunks;
}

std::size_t output_buffer::gather(std::span<std::string_view> chunks) const {
  std::size_t count = 0;
  for (; count < chunks.size() && first_ + count < sealed_.size(); ++count)
    chunks[count] = sealed_[first_ + count].bytes;
  if (count < chunks.size() && cursor_ != start_)
    chunks[count++] = {start_, cursor_};
  return count;
}

void output_buffer::consume(std::size_t size) {
  while (size > 0 && sealed_bytes_ > 0) {
    chunk& front = sealed_[first_];
    const std::size_t removed_bytes = std::min(size, front.bytes.size());
    front.bytes.remove_prefix(removed_bytes);
    sealed_bytes_ -= removed_bytes;
    size -= removed_bytes;
    if (front.bytes.empty())
      pool::release_block(std::move(sealed_[first_++].owner));
  }
  if (first_ > 0 && first_ * 2 >= sealed_.size()) {
    sealed_.erase(sealed_.begin(), sealed_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }
  start_ += size;
  if (empty())
    release_block();
}

} // namespace troupe
