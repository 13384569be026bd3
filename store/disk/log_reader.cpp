#include "store/disk/log_reader.hpp"

#include <algorithm>

namespace troupe {

namespace {

error make_missing_batch_error(log_position position) {
  return make_error("the log has no batch that starts with record {}", position);
}

} // namespace

std::expected<batch_reader, error> log_reader::open_segment(std::uint64_t sequence) {
  auto reader =
      TRY(batch_reader::open(data_directory_, segment_name(sequence), file_kind::segment));
  if (!reader.header)
    return make_error("the header of {} is corrupt", data_directory_.get_path(reader.name));
  return reader;
}

std::expected<log_location, error> log_reader::find_segment_start(log_position position) {
  std::vector<std::uint64_t> sequences = find_segment_numbers(TRY(data_directory_.list()));
  std::ranges::reverse(sequences);
  for (const std::uint64_t sequence : sequences) {
    batch_reader reader = TRY(open_segment(sequence));
    const auto first = TRY(reader.read_batch_at(block_bytes));
    if (first && first->header.first <= position)
      return log_location{first->header.first - 1, sequence, block_bytes};
  }
  return make_missing_batch_error(position);
}

std::expected<void, error> log_reader::read(log_position after, log_position through,
                                            std::size_t bytes, visitor visit) {
  log_location location =
      location_ && location_->position == after ? *location_ : TRY(find_segment_start(after + 1));
  // Reopened on each call, since a range that an earlier reader buffered as zeros may now hold
  // data.
  batch_reader reader = TRY(open_segment(location.segment));
  for (std::size_t visited_bytes = 0; location.position < through && visited_bytes < bytes;) {
    auto batch = TRY(reader.read_next_batch(location.offset, location.position + 1));
    if (!batch) {
      reader = TRY(open_segment(++location.segment));
      location.offset = block_bytes;
      continue;
    }
    const log_position end = location.position + batch->header.records;
    if (location.position < after && end > after)
      return make_missing_batch_error(after + 1);
    if (end > after && batch->header.records > 0) {
      visit(batch->header, *batch->payload);
      visited_bytes += sizeof(batch_header) + batch->payload->size();
    }
    location = {end, location.segment, batch->end};
  }
  location_ = location;
  return {};
}

} // namespace troupe
