#pragma once

#include "store/base/output_buffer.hpp"
#include "store/disk/disk.hpp"
#include "store/effects/journal.hpp"

#include <array>

// The framing of segments and snapshots. docs/formats.md describes it in full.

namespace troupe {

constexpr std::uint32_t format_version = 4;

/// The unit in which a power cut can tear a write. A block that holds synced data is never written.
constexpr std::uint64_t block_bytes = 4096;

constexpr std::uint64_t align_to_block(std::uint64_t offset) {
  return (offset + block_bytes - 1) / block_bytes * block_bytes;
}

inline const std::string snapshot_name = "snapshot";
inline const std::string new_snapshot_name = "snapshot.tmp";
inline const std::string received_snapshot_name = "received.tmp";
inline const std::string new_segment_name = "log.tmp";
inline const std::string reserve_name = "reserve";
inline const std::string lock_name = "lock";

/// Whether `name` is a snapshot or segment that was still being written.
inline bool is_temporary_file(const std::string& name) {
  return name == new_snapshot_name || name == received_snapshot_name || name == new_segment_name;
}

std::string segment_name(std::uint64_t sequence);
/// The sequence numbers of the segments in `names`, in ascending order.
std::vector<std::uint64_t> find_segment_numbers(std::span<const std::string> names);

/// A location in the log, between two batches.
struct log_location {
  /// The last record before it.
  log_position position = 0;
  std::uint64_t segment = 1;
  /// Zero if no log was being written, in which case a later one starts at `segment` or after.
  std::uint64_t offset = 0;
};

enum class file_kind : std::uint32_t { segment = 1, snapshot = 2 };

/// The first bytes of a file. The offsets of `magic`, `version` and `checksum` are the same in
/// every format version.
struct file_header {
  std::array<char, 8> magic{'T', 'R', 'O', 'U', 'P', 'E', '\r', '\n'};
  std::uint32_t version = format_version;
  file_kind kind{};
  /// The same in all files of one data directory.
  std::uint64_t store_id = 0;
  /// Seeds the batch checksums, so that user data cannot be mistaken for a batch header.
  std::uint64_t salt = 0;
  /// In a snapshot: where the log continues. In a segment: the first position if it starts a log
  /// and otherwise zero, its own sequence number, and its preallocated size.
  log_location location;
  std::uint64_t checksum = 0;
};

/// Precedes each batch of records.
struct batch_header {
  std::uint64_t epoch = 0;
  log_position first = 0;
  std::uint64_t records = 0;
  /// Records up to here had been synced before this batch was written.
  log_position synced = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t payload_checksum = 0;
  /// Covers the fields above, the file's salt and the batch's offset.
  std::uint64_t checksum = 0;
};

static_assert(sizeof(file_header) == 64 && sizeof(batch_header) == 56);

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

std::expected<void, error> write_header(file& to, file_header header);
std::expected<void, error> write_batch(file& to, std::uint64_t salt, std::uint64_t offset,
                                       batch_header header, const output_buffer& payload);

bool is_intact(const file_header& header);
bool is_intact(const batch_header& header, std::uint64_t salt, std::uint64_t offset);
bool is_intact(const batch_header& header, std::string_view payload);

/// Writes zeros from `begin` to `end`, syncing periodically so that other syncs are not delayed.
std::expected<void, error> fill_with_zeros(file& to, std::uint64_t begin, std::uint64_t end);

/// Durably renames a complete and synced file.
std::expected<void, error> publish(disk& directory, const std::string& from, const std::string& to);

} // namespace troupe
