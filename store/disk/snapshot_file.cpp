#include "store/disk/snapshot_file.hpp"

namespace troupe {

namespace {

/// Periodic syncs keep the log's syncs from waiting behind one large sync.
constexpr std::uint64_t bytes_per_sync = std::uint64_t{4} << 20;

} // namespace

std::expected<void, error> snapshot_file::create() {
  contents_ = TRY(data_directory_.create(name_));
  return write_header(*contents_, header);
}

std::expected<void, error> snapshot_file::append(const output_buffer& record) {
  if (!contents_)
    return make_error("cannot append to {}: the file was not created",
                      data_directory_.get_path(name_));
  const batch_header batch{.first = ++batch_count_, .records = record.empty() ? 0U : 1U};
  const std::uint64_t offset = std::exchange(bytes_, bytes_ + sizeof(batch) + record.size());
  TRY(write_batch(*contents_, header.salt, offset, batch, record));
  written_bytes_ = bytes_;
  if (!record.empty() && offset < synced_bytes_ + bytes_per_sync)
    return {};
  synced_bytes_ = offset;
  return contents_->sync();
}

std::expected<void, error> snapshot_file::publish() {
  contents_ = nullptr;
  return troupe::publish(data_directory_, name_, snapshot_name);
}

std::expected<void, error> snapshot_file::publish_and_supersede_log() {
  for (const std::uint64_t sequence : find_segment_numbers(TRY(data_directory_.list())))
    header.location.segment = std::max(header.location.segment, sequence + 1);
  TRY(write_header(*contents_, header));
  TRY(contents_->sync());
  return publish();
}

std::expected<void, error> snapshot_file::discard() {
  return std::exchange(contents_, nullptr) ? data_directory_.remove(name_)
                                           : std::expected<void, error>{};
}

} // namespace troupe
