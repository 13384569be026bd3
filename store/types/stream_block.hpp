#pragma once

#include "store/base/memory.hpp"
#include "store/base/packed.hpp"
#include "store/base/stream_id.hpp"

#include <span>
#include <string>
#include <vector>

namespace troupe {

using counted_string = std::basic_string<char, std::char_traits<char>, counted_allocator<char>>;

/// Alternating field names and values; at least one pair.
using stream_fields = std::span<const std::string_view>;

/// A view of one entry, valid until its block is modified.
class stream_entry {
public:
  /// The number of names and values together.
  std::size_t width() const { return width_; }

  template <class Visit>
  void for_each_string(Visit&& visit) const {
    const char* names = shared_names_;
    const char* body = body_;
    for (std::size_t remaining = width_; remaining > 0; remaining -= 2) {
      visit(take_packed(names != nullptr ? names : body));
      visit(take_packed(body));
    }
  }

  stream_id id;

private:
  friend class stream_block;

  std::size_t width_ = 0;
  const char* shared_names_ = nullptr;
  const char* body_ = nullptr;
};

/// Consecutive stream entries, packed. The block starts with the field names of its first entry.
/// Each entry is three varints (milliseconds since `id`, sequence, and width, or 0 if it uses the
/// shared names) followed by its strings, without shared names. Removing an entry drops only its
/// offset; the bytes are freed with the block.
class stream_block : public counted {
public:
  /// Appends never grow a block beyond this size, so that offsets fit in 16 bits.
  static constexpr std::size_t max_bytes = 0xffff;

  /// Creates a block with one entry. Reserves the capacity of `size_hint`, unless it is null.
  stream_block(stream_id first, stream_fields fields, const stream_block* size_hint);

  std::size_t size() const { return offsets_.size(); }
  std::size_t bytes_held() const {
    return sizeof(*this) + bytes_.capacity() + offsets_.capacity() * sizeof(offsets_[0]);
  }
  const char* get_data() const { return bytes_.data(); }
  stream_id first_id() const { return at(0).id; }
  stream_id last_id() const { return at(size() - 1).id; }

  stream_entry at(std::size_t index) const { return read(offsets_[index]); }
  std::size_t count_below(stream_id limit) const;
  std::size_t count_through(stream_id limit) const;

  /// Appends an entry, unless that would exceed `entry_limit` or `byte_limit`. A limit of 0 is
  /// disabled.
  bool try_append(stream_id added, stream_fields fields, std::size_t entry_limit,
                  std::size_t byte_limit);
  void remove(std::size_t first, std::size_t count);
  /// Releases unused capacity once no more entries will be appended.
  void seal();

  /// At most the id of the first entry, and above all entries of earlier blocks.
  const stream_id id;
  /// See `stream::snapshot_version`.
  std::uint32_t snapshot_version = 0;

private:
  stream_entry read(std::uint16_t offset) const {
    const char* from = bytes_.data() + names_bytes_ + offset;
    stream_entry found;
    found.id.ms = id.ms + take_varint(from);
    found.id.sequence = take_varint(from);
    const std::size_t own_width = take_varint(from);
    found.width_ = own_width != 0 ? own_width : shared_width_;
    found.shared_names_ = own_width != 0 ? nullptr : bytes_.data();
    found.body_ = from;
    return found;
  }
  bool has_shared_names(stream_fields fields) const;

  std::uint32_t appended_count_ = 0;
  std::size_t shared_width_;
  std::size_t names_bytes_ = 0;
  counted_string bytes_;
  std::vector<std::uint16_t, counted_allocator<std::uint16_t>>
      offsets_; // Relative to `names_bytes_`.
};

} // namespace troupe
