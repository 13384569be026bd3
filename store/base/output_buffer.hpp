#pragma once

#include "store/base/bytes.hpp"
#include "store/base/shared_bytes.hpp"

#include <span>
#include <vector>

namespace troupe {

/// A send buffer: a chain of blocks, in which large values are referenced rather than copied.
class output_buffer {
public:
  /// A shorter value is cheaper to copy than to reference.
  static constexpr std::size_t min_borrowed_bytes = 4096;

  output_buffer() = default;
  output_buffer(output_buffer&& other) noexcept { swap(other); }
  output_buffer& operator=(output_buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~output_buffer() {
    if (block_)
      release_block();
  }

  std::size_t size() const { return sealed_bytes_ + (cursor_ - start_); }
  bool empty() const { return size() == 0; }

  /// Returns space for `size` more bytes. Write them, then call `commit` with their end.
  char* reserve(std::size_t size) {
    if (static_cast<std::size_t>(end_ - cursor_) < size) [[unlikely]]
      start_block(size);
    return cursor_;
  }
  void commit(char* end) { cursor_ = end; }

  void append(std::string_view bytes) { commit(put(reserve(bytes.size()), bytes)); }
  /// Appends `bytes`, which lie in `owner`. References them if there are `min_borrowed_bytes` or
  /// more.
  void append(std::string_view bytes, const shared_bytes& owner);
  void append(output_buffer other);

  /// Keeps only the first `size` bytes.
  void truncate(std::size_t size);

  /// Removes the first `size` bytes, and returns them.
  output_buffer take_front(std::size_t size);

  /// Beyond `bytes`, this object allocates no more blocks and overwrites its last one instead. The
  /// limit is not moved with the contents.
  void set_size_limit(std::size_t bytes) { size_limit_ = bytes; }
  /// Whether the size limit was exceeded. The contents are then corrupt and must not be sent.
  bool has_overflowed() const { return has_overflowed_; }

  std::vector<std::string_view> get_chunks() const;
  /// Fills `chunks` from the front, and returns how many it used.
  std::size_t gather(std::span<std::string_view> chunks) const;
  /// Drops bytes from the front.
  void consume(std::size_t size);

private:
  struct chunk {
    shared_bytes owner;
    std::string_view bytes;
  };

  void swap(output_buffer& other) noexcept;
  void seal();
  void start_block(std::size_t size);
  void release_block();

  std::vector<chunk> sealed_; // Those before `first_` have been consumed.
  std::size_t first_ = 0;
  std::size_t sealed_bytes_ = 0;
  shared_bytes block_; // Contains the last chunk, [start_, cursor_).
  char* start_ = nullptr;
  char* cursor_ = nullptr;
  char* end_ = nullptr;
  std::size_t size_limit_ = SIZE_MAX;
  bool has_overflowed_ = false;
};

} // namespace troupe
