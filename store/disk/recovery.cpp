#include "store/disk/recovery.hpp"

#include "store/disk/manifest.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::uint32_t first_format_with_manifest = 4;

} // namespace

std::expected<bool, error> recovery::load_step() {
  if (stage_ == stage::start)
    TRY(start());
  else if (stage_ == stage::snapshot)
    TRY(load_snapshot_batch());
  else if (stage_ == stage::log)
    TRY(load_log_batch());
  return stage_ == stage::done;
}

std::expected<void, error> recovery::report_problem(const std::string& report) {
  if (!is_salvage_)
    return make_error(
        "{}. No file was changed. Restore a backup into an empty directory, or run "
        "`troupe-server repair --dir {}` to continue with the data before the damage.",
        report, data_directory_.get_path(""));
  if (!std::ranges::contains(notices, report))
    notices.push_back(report);
  return {};
}

std::expected<void, error> recovery::report_missing_file(const std::string& name) {
  return report_problem(fmt::format("{} is missing", data_directory_.get_path(name)));
}

std::expected<void, error> recovery::check_manifest(std::span<const std::string> names) {
  if (const std::optional<manifest> stored = TRY(read_manifest(data_directory_))) {
    recovered.is_backup = stored->is_backup;
    recovered.next_segment = std::max(recovered.next_segment, stored->last_segment + 1);
    const auto missing_name = stored->find_missing_file(names, start_.segment);
    return missing_name ? report_missing_file(*missing_name) : std::expected<void, error>{};
  }
  if (std::ranges::contains(names, manifest_name))
    return report_problem(fmt::format("{} is damaged at offset 0: its checksum is wrong",
                                      data_directory_.get_path(manifest_name)));
  if (segments_.empty()) {
    // Only a directory that has had a log has a reserve; a copied snapshot is alone.
    if (std::ranges::contains(names, reserve_name))
      return report_missing_file(segment_name(start_.segment));
    recovered.is_backup = std::ranges::contains(names, snapshot_name);
    return {};
  }
  const auto newest =
      TRY(batch_reader::open(data_directory_, segment_name(segments_.back()), file_kind::segment));
  if (newest.header && newest.header->version >= first_format_with_manifest)
    return report_missing_file(manifest_name);
  return {};
}

std::expected<void, error> recovery::report_corruption(const std::string& name,
                                                       std::uint64_t offset,
                                                       std::string_view description) {
  TRY(report_problem(fmt::format("{} is damaged at offset {}: {}", data_directory_.get_path(name),
                                 offset, description)));
  return stop_loading_at(name);
}

std::expected<void, error> recovery::stop_at_missing_file(const std::string& name) {
  TRY(report_missing_file(name));
  return stop_loading_at(name);
}

std::expected<void, error> recovery::stop_loading_at(const std::string& name) {
  unloaded_files.clear();
  if (name == snapshot_name)
    unloaded_files.push_back(name);
  for (const std::uint64_t sequence : segments_)
    if (name == snapshot_name || segment_name(sequence) >= name)
      unloaded_files.push_back(segment_name(sequence));
  recovered.log.reset();
  stage_ = stage::done;
  return {};
}

std::expected<void, error> recovery::start() {
  const std::vector<std::string> names = TRY(data_directory_.list());
  segments_ = find_segment_numbers(names);
  if (!segments_.empty())
    recovered.next_segment = segments_.back() + 1;
  // A crashed process may have left directory entries and its last writes only in the page cache,
  // and recovery depends on them. It was writing one of the last three segments.
  TRY(data_directory_.sync_directory());
  for (const std::uint64_t sequence : segments_) {
    const std::shared_ptr<file> contents = TRY(data_directory_.open(segment_name(sequence)));
    total_bytes_ += TRY(contents->size());
    if (sequence + 2 >= segments_.back()) {
      TRY(contents->sync());
      contents->drop_page_cache();
    }
  }
  if (std::ranges::count(names, snapshot_name) == 0) {
    TRY(check_manifest(names));
    return begin_log();
  }

  reader_ = TRY(batch_reader::open(data_directory_, snapshot_name, file_kind::snapshot));
  if (!reader_->header) {
    if (const auto stored = TRY(read_manifest(data_directory_)))
      recovered.next_segment = std::max(recovered.next_segment, stored->last_segment + 1);
    // A repair keeps the store id, so that segments that an interrupted repair left behind still
    // match.
    if (!segments_.empty())
      TRY(open_segment(segments_.back()));
    return report_corruption(snapshot_name, 0, "its file header is corrupt");
  }
  start_ = reader_->header->location;
  recovered.store_id = reader_->header->store_id;
  recovered.position = start_.position;
  recovered.next_segment = std::max(recovered.next_segment, start_.segment + 1);
  total_bytes_ += recovered.snapshot_bytes = reader_->file_bytes;
  offset_ = sizeof(file_header);
  stage_ = stage::snapshot;
  return check_manifest(names);
}

std::expected<void, error> recovery::apply(const batch_reader::batch& batch) {
  auto applied = replayer_.apply(*batch.payload, reader_->block());
  if (!applied)
    return make_error("cannot load {} at offset {}: {}", data_directory_.get_path(reader_->name),
                      offset_, applied.error().message());
  loaded_bytes_ += batch.end - offset_;
  offset_ = batch.end;
  return {};
}

std::expected<void, error> recovery::load_snapshot_batch() {
  const auto batch = TRY(reader_->read_batch_at(offset_));
  if (!batch || batch->header.first != ++snapshot_batch_count_ || batch->end > reader_->file_bytes)
    return report_corruption(snapshot_name, offset_,
                             "the file is truncated or a batch header is corrupt");
  if (!batch->payload) {
    TRY(report_corruption(snapshot_name, offset_, "a batch's checksum is wrong"));
    stage_ = stage::snapshot; // The remaining batches can still be salvaged.
    offset_ = batch->end;
    return {};
  }
  if (auto applied = apply(*batch); !applied) {
    if (unloaded_files.empty())
      return applied;
    offset_ = batch->end; // It depended on the skipped batch.
  }
  if (batch->header.records > 0)
    return {};
  stage_ = stage::done;
  return unloaded_files.empty() ? begin_log() : std::expected<void, error>{};
}

/// Leaves `reader_` empty if the segment is corrupt.
std::expected<void, error> recovery::open_segment(std::uint64_t sequence) {
  const std::string name = segment_name(sequence);
  reader_.reset();
  if (!std::ranges::binary_search(segments_, sequence))
    return stop_at_missing_file(name);
  batch_reader reader = TRY(batch_reader::open(data_directory_, name, file_kind::segment));
  if (!reader.header || reader.header->location.segment != sequence)
    return report_corruption(name, 0, "its file header is corrupt");
  if (recovered.store_id.value_or(reader.header->store_id) != reader.header->store_id)
    return report_corruption(name, 0,
                             fmt::format("its store id {} differs from the data directory's {}",
                                         reader.header->store_id, *recovered.store_id));
  if (reader.file_bytes < reader.header->location.offset)
    return report_corruption(
        name, reader.file_bytes,
        fmt::format("the file is truncated: expected {} bytes", reader.header->location.offset));
  recovered.store_id = reader.header->store_id;
  reader_ = std::move(reader);
  offset_ = block_bytes;
  return {};
}

std::expected<void, error> recovery::begin_log() {
  stage_ = stage::done;
  const auto first = std::ranges::lower_bound(segments_, start_.segment);
  if (first == segments_.end()) {
    if (segments_.empty())
      return {}; // A new directory, or a snapshot that was restored alone.
    if (start_.offset != 0)
      return stop_at_missing_file(segment_name(start_.segment));
    TRY(open_segment(segments_.back())); // Checks the store id before the log is removed.
    return is_salvage_ ? std::expected<void, error>{}
                       : remove_segments_before(data_directory_, start_.segment);
  }
  TRY(open_segment(*first));
  if (!reader_)
    return {};
  if (*first == start_.segment && start_.offset != 0)
    offset_ = start_.offset;
  else if (reader_->header->location.position != start_.position + 1)
    return recovered.snapshot_bytes == 0 ? stop_at_missing_file(snapshot_name)
                                         : stop_at_missing_file(segment_name(start_.segment));
  if (offset_ > reader_->file_bytes)
    return report_corruption(
        reader_->name, reader_->file_bytes,
        fmt::format("the file ends before offset {}, where the snapshot continues", offset_));
  recovered.log = {{*reader_->header, reader_->contents}, offset_, recovered.position};
  stage_ = stage::log;
  return {};
}

std::expected<void, error> recovery::load_log_batch() {
  if (const auto batch = TRY(reader_->read_next_batch(offset_, recovered.position + 1))) {
    recovered.log_bytes += batch->end - offset_;
    TRY(apply(*batch));
    recovered.position += batch->header.records;
    recovered.log = {{*reader_->header, reader_->contents}, offset_, recovered.position};
    recovered.log->is_sync_recorded = batch->header.synced >= recovered.position;
    return {};
  }
  const std::uint64_t sequence = reader_->header->location.segment;
  if (TRY(reader_->find_end_of_data(align_to_block(offset_))) == align_to_block(offset_) &&
      sequence != segments_.back()) {
    loaded_bytes_ += reader_->file_bytes - std::min(offset_, reader_->file_bytes);
    return open_segment(sequence + 1);
  }
  if (TRY(is_proven_synced()))
    return report_lost_record();
  stage_ = stage::done;
  if (is_salvage_)
    return {};
  // On a full disk, the copy of a torn write needs the space of the files that are obsolete.
  TRY(remove_segments_before(data_directory_, start_.segment));
  for (const std::string& name : TRY(data_directory_.list()))
    if (is_temporary_file(name))
      TRY(data_directory_.remove(name));
  return erase_torn_tail();
}

/// The lost record started at the end of the last valid batch, unless only padding follows it.
std::expected<void, error> recovery::report_lost_record() {
  const std::string description =
      fmt::format("record {} was synced, but is missing or corrupt", recovered.position + 1);
  const std::uint64_t end = recovered.log->offset;
  auto last = TRY(batch_reader::open(
      data_directory_, segment_name(recovered.log->current.sequence()), file_kind::segment));
  if (TRY(last.read(end, align_to_block(end) - end)).find_first_not_of('\0') !=
      std::string_view::npos)
    return report_corruption(last.name, end, description);
  return report_corruption(reader_->name, align_to_block(offset_), description);
}

/// Whether any later valid batch header shows that the next record had been synced.
std::expected<bool, error> recovery::is_proven_synced() {
  for (const std::uint64_t sequence : segments_) {
    if (sequence < reader_->header->location.segment)
      continue;
    auto later_segment =
        TRY(batch_reader::open(data_directory_, segment_name(sequence), file_kind::segment));
    if (!later_segment.header)
      return true; // Its header, at least, had been synced.
    std::uint64_t read_offset = later_segment.name == reader_->name ? offset_ : block_bytes;
    while (read_offset < later_segment.file_bytes) {
      const auto batch = TRY(later_segment.read_batch_at(read_offset));
      if (batch && batch->header.synced > recovered.position)
        return true;
      // An earlier crash may have left a torn batch whose length covers newer ones.
      read_offset = batch && batch->payload ? batch->end : align_to_block(read_offset + 1);
    }
  }
  return false;
}

/// Zeroes everything after the last valid batch, so that a later recovery cannot misread it.
std::expected<void, error> recovery::erase_torn_tail() {
  const segment& last = recovered.log->current;
  for (const std::uint64_t sequence : segments_) {
    if (sequence < last.sequence())
      continue;
    auto reader =
        TRY(batch_reader::open(data_directory_, segment_name(sequence), file_kind::segment));
    const std::uint64_t begin = sequence == last.sequence() ? recovered.log->offset : block_bytes;
    const std::uint64_t end = TRY(reader.find_end_of_data(begin));
    if (end > begin) {
      const std::string copy = TRY(save_copy(data_directory_, reader.name, begin, end));
      notices.push_back(
          fmt::format("dropped an incomplete last write after record {}, at offset {} "
                      "of {}, as is normal after a crash; a copy is in {}",
                      recovered.position, begin, data_directory_.get_path(reader.name),
                      data_directory_.get_path(copy)));
    }
    // The rest of the last valid batch's block is unchanged, and is never written to again.
    TRY(fill_with_zeros(*reader.contents, align_to_block(begin), end));
    if (sequence == last.sequence() + 1)
      recovered.log->spare = {*reader.header, reader.contents};
  }
  return {};
}

std::expected<std::string, error> save_copy(disk& directory, const std::string& name,
                                            std::uint64_t begin, std::uint64_t end) {
  const std::vector<std::string> existing_names = TRY(directory.list());
  std::string copy_name;
  for (int number = 1; copy_name.empty() || std::ranges::count(existing_names, copy_name) > 0;
       ++number)
    copy_name = fmt::format("kept-{}-{}", number, name);
  const std::shared_ptr<file> source = TRY(directory.open(name));
  const std::shared_ptr<file> copy = TRY(directory.create(copy_name));
  end = std::min(end, TRY(source->size()));
  std::string buffer;
  for (std::uint64_t read_offset = begin; read_offset < end; read_offset += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(end - read_offset, 1 << 20));
    TRY(source->read(read_offset, buffer));
    TRY(copy->write(read_offset - begin, std::array{std::string_view{buffer}}));
  }
  TRY(copy->sync());
  TRY(directory.sync_directory());
  return copy_name;
}

} // namespace troupe
