#include "store/disk/segment.hpp"

#include "store/disk/manifest.hpp"
#include "store/disk/small_file.hpp"

#include <algorithm>

namespace troupe {

std::expected<segment, error> make_segment(disk& directory, const file_header& header,
                                           bool for_large_batches) {
  std::optional<manifest> next_manifest = TRY(read_manifest(directory));
  if (!next_manifest)
    return make_error("{} is missing or damaged", directory.get_path(manifest_name));
  next_manifest->last_segment = header.location.segment;
  if (header.location.position != 0)
    next_manifest->first_segment = header.location.segment;
  // Written first, so that the segment cannot use up the space that the manifest needs.
  const std::string staged_name =
      TRY(stage_small_file(directory, manifest_name, next_manifest->encode()));
  const auto write_contents = [&]() -> std::expected<void, error> {
    const std::shared_ptr<file> contents = TRY(directory.create(new_segment_name));
    TRY(write_header(*contents, header));
    if (!for_large_batches)
      return fill_with_zeros(*contents, sizeof(header), header.location.offset);
    TRY(contents->extend(header.location.offset));
    return contents->sync();
  };
  if (auto result = write_contents(); !result) {
    std::ignore = directory.remove(new_segment_name);
    return std::move(result).error();
  }
  const std::string name = segment_name(header.location.segment);
  TRY(publish(directory, new_segment_name, name));
  TRY(publish(directory, staged_name, manifest_name));
  return segment{header, TRY(directory.open(name))};
}

std::uint64_t get_smallest_segment_bytes(const durability& settings) {
  return std::min(settings.min_segment_bytes, 64 * block_bytes);
}

std::expected<void, error> remove_segments_before(disk& directory, std::uint64_t sequence) {
  for (const std::uint64_t existing : find_segment_numbers(TRY(directory.list())))
    if (existing < sequence)
      TRY(directory.remove(segment_name(existing)));
  return {};
}

} // namespace troupe
