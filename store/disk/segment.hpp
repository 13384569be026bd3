#pragma once

#include "store/disk/durability.hpp"
#include "store/disk/format.hpp"

namespace troupe {

/// One file of the log. It is preallocated before it gets its name, because syncing existing blocks
/// is much faster than syncing an append.
struct segment {
  std::uint64_t sequence() const { return header.location.segment; }
  std::uint64_t allocated_bytes() const { return header.location.offset; }

  file_header header;
  std::shared_ptr<file> contents;
};

/// Creates the segment that `header` describes, and adds it to the manifest. With
/// `for_large_batches` the zeros are not written: they would double the I/O to save a small part of
/// each sync.
std::expected<segment, error> make_segment(disk& directory, const file_header& header,
                                           bool for_large_batches = false);

/// The size of a segment when disk space is short.
std::uint64_t get_smallest_segment_bytes(const durability& settings);

/// Removes the segments before `sequence`, which a snapshot has made obsolete.
std::expected<void, error> remove_segments_before(disk& directory, std::uint64_t sequence);

} // namespace troupe
