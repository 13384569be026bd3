#include "store/disk/manifest.hpp"

#include "store/disk/batch_reader.hpp"
#include "store/disk/small_file.hpp"

#include <algorithm>
#include <sstream>

namespace troupe {

std::string manifest::encode() const {
  if (is_backup)
    return "backup\n";
  return append_checksum(fmt::format("{:d} {} {}", has_snapshot, first_segment, last_segment));
}

std::optional<std::string> manifest::find_missing_file(std::span<const std::string> names,
                                                       std::uint64_t start_segment) const {
  if (has_snapshot && !std::ranges::contains(names, snapshot_name))
    return snapshot_name;
  const std::vector<std::uint64_t> present = find_segment_numbers(names);
  for (std::uint64_t sequence = std::max({first_segment, start_segment, std::uint64_t{1}});
       sequence <= last_segment; ++sequence)
    if (!std::ranges::binary_search(present, sequence))
      return segment_name(sequence);
  return std::nullopt;
}

std::expected<bool, error> holds_data(disk& directory) {
  const std::vector<std::string> names = TRY(directory.list());
  return std::ranges::contains(names, snapshot_name) ||
         std::ranges::contains(names, manifest_name) || !find_segment_numbers(names).empty();
}

std::expected<std::optional<manifest>, error> read_manifest(disk& directory) {
  const std::string text = TRY(read_small_file(directory, manifest_name));
  manifest parsed;
  if (text.starts_with("backup"))
    parsed = {.is_backup = true, .has_snapshot = true};
  else
    std::istringstream{text} >> parsed.has_snapshot >> parsed.first_segment >> parsed.last_segment;
  return parsed.encode() == text ? std::optional{parsed} : std::nullopt;
}

std::expected<void, error> rebuild_manifest(disk& directory) {
  const std::vector<std::string> names = TRY(directory.list());
  const std::vector<std::uint64_t> segments = find_segment_numbers(names);
  const manifest current{.has_snapshot = std::ranges::contains(names, snapshot_name),
                         .first_segment = segments.empty() ? 0 : segments.front(),
                         .last_segment = segments.empty() ? 0 : segments.back()};
  // An equivalent manifest is left alone, so that a start on a full disk writes nothing.
  if (const auto stored = TRY(read_manifest(directory));
      stored && !stored->is_backup && stored->has_snapshot == current.has_snapshot &&
      stored->last_segment == current.last_segment)
    return {};
  return write_small_file(directory, manifest_name, current.encode());
}

std::expected<void, error> add_snapshot_to_manifest(disk& directory) {
  std::optional<manifest> stored = TRY(read_manifest(directory));
  if (!stored)
    return rebuild_manifest(directory);
  if (std::exchange(stored->has_snapshot, true))
    return {};
  return write_small_file(directory, manifest_name, stored->encode());
}

std::expected<std::optional<std::string>, error> find_removed_file(disk& directory) {
  const std::optional<manifest> stored = TRY(read_manifest(directory));
  if (!stored)
    return std::optional{manifest_name};
  const std::vector<std::string> names = TRY(directory.list());
  std::uint64_t start_segment = 1;
  if (std::ranges::contains(names, snapshot_name)) {
    const auto snapshot = TRY(batch_reader::open(directory, snapshot_name, file_kind::snapshot));
    if (!snapshot.header)
      return std::optional{snapshot_name};
    start_segment = snapshot.header->location.segment;
  }
  return stored->find_missing_file(names, start_segment);
}

} // namespace troupe
