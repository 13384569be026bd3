#include "store/disk/log_writer.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// Zero-filling a segment is worthwhile at this many syncs per `min_segment_bytes` of log.
constexpr std::uint64_t min_syncs_for_zero_fill = 6;

std::expected<void, error> sync_and_time(file& target_file, std::chrono::microseconds& duration) {
  const auto start = std::chrono::steady_clock::now();
  std::expected<void, error> result = target_file.sync();
  duration = std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
  return result;
}

} // namespace

log_writer::log_writer(disk& directory, scheduler& io, const durability& settings,
                       random_source& random, listener& owner, log_end end)
    : data_directory_(directory), io_(io), settings_(settings), random_(random), listener_(owner),
      journal_(end.position), current_(std::move(end.current)), offset_(end.offset),
      spare_(std::move(end.spare)), synced_(end.position),
      recorded_sync_(end.is_sync_recorded ? end.position : 0),
      position_at_last_tick_(end.position) {
  // New effects are never written to a segment of an older format, so that an older server rejects
  // them by the file's version.
  if (current_.header.version < format_version)
    offset_ = std::max(offset_, current_.allocated_bytes());
  if (spare_ && spare_->header.version < format_version)
    spare_.reset();
  update_free_bytes();
}

void log_writer::flush() {
  if (is_stopped_)
    return;
  if (!pending_write_ && !is_syncing_ && synced_ < requested_sync_position_ &&
      synced_ < journal_.written())
    start_sync();
  if (!pending_write_ && (journal_.sealable_bytes() > 0 || !queued_.empty()) && prepare_write())
    submit_write();
  if (!spare_ && !is_preparing_ && !has_spare_failed_)
    request_spare(std::min(2 * current_.allocated_bytes(), settings_.max_segment_bytes));
  if (journal_.unsealed_bytes() == 0 && queued_.empty())
    listener_.on_sealed();
}

void log_writer::enqueue(log_batch batch) {
  unwritten_bytes_ += batch.payload.size();
  enqueued_bytes_ += batch.payload.size();
  queued_.push_back(std::move(batch));
}

void log_writer::request_sync(log_position position) {
  requested_sync_position_ = std::max(requested_sync_position_, position);
  flush();
}

void log_writer::tick() {
  retry_allocation();
  // Under load the next batch records the sync, so only an idle log needs an empty batch.
  if (std::exchange(position_at_last_tick_, journal_.last()) == journal_.last() &&
      recorded_sync_ < synced_ && !is_writing() && !is_syncing_ &&
      free_bytes_ > get_reserved_bytes(false) + block_bytes)
    enqueue_sync_marker();
  request_sync(settings_.sync == sync_policy::no ? 0 : journal_.written());
}

void log_writer::retry_allocation() {
  if (is_stopped_)
    return;
  if (std::exchange(is_write_stalled_, false))
    submit_write();
  if (has_spare_failed_ && !is_preparing_)
    request_spare(get_smallest_segment_bytes(settings_));
}

bool log_writer::is_nearly_exhausted() const {
  const std::size_t queued_bytes = queued_.empty() ? journal_.unsealed_bytes() : backlog_bytes();
  return queued_bytes + get_reserved_bytes(false) + get_smallest_segment_bytes(settings_) / 4 >
         free_bytes_;
}

void log_writer::update_free_bytes() {
  const std::uint64_t filled = current_.allocated_bytes();
  free_bytes_ = is_write_stalled_ ? 0
                                  : std::max(filled - std::min(filled, offset_),
                                             spare_ ? spare_->allocated_bytes() - block_bytes : 0);
}

std::expected<void, error> log_writer::check_disk_space(std::size_t required_bytes) {
  if (!is_write_stalled_ && !has_spare_failed_ &&
      data_directory_.get_free_bytes() >=
          required_bytes + 2 * get_smallest_segment_bytes(settings_))
    return {};
  return error{errc::disk_full,
               fmt::format("the disk is full, so this write was not made: the log needs {} bytes; "
                           "writes resume automatically when there is free space{}",
                           required_bytes, last_error_ ? fmt::format(" ({})", *last_error_) : "")};
}

/// Assigns the next batches an offset. Returns false if they must wait for a segment or a sync.
bool log_writer::prepare_write() {
  const auto get_next_batch_bytes = [this] {
    return sizeof(batch_header) +
           (queued_.empty() ? journal_.sealable_bytes() : queued_.front().payload.size());
  };
  std::uint64_t start = needs_new_block_ ? align_to_block(offset_) : offset_;
  std::shared_ptr<file> previous;
  // A batch that is larger than an empty segment extends the file.
  const bool leaves_segment =
      start + get_next_batch_bytes() > current_.allocated_bytes() && start > block_bytes;
  // Syncs of one file must not overlap, because the kernel reports an error to only one of them.
  if (is_syncing_ && (leaves_segment || settings_.sync == sync_policy::always))
    return false;
  if (leaves_segment) {
    if (!spare_)
      return false;
    if (synced_ < journal_.written())
      previous = current_.contents;
    used_bytes_ += current_.allocated_bytes() - std::min(current_.allocated_bytes(), offset_);
    closed_bytes_ += std::max(current_.allocated_bytes(), offset_);
    ++segment_change_count_;
    // The closed segment is not read again, and reusing its cache pages is faster than allocating
    // new ones.
    io_.offload(
        scheduler::io_queue::background,
        [finished = current_.contents] {
          finished->drop_page_cache();
          return std::expected<void, error>{};
        },
        [](std::expected<void, error>) {});
    current_ = *std::exchange(spare_, std::nullopt);
    offset_ = start = block_bytes;
  }
  if (queued_.empty()) {
    enqueue(journal_.seal());
    listener_.on_sealing(queued_.back());
  }
  pending_write_ = {{}, previous ? journal_.written() : synced_, start, std::move(previous)};
  std::uint64_t end = start;
  do {
    end += get_next_batch_bytes();
    pending_write_->batches.push_back(std::move(queued_.front()));
    queued_.pop_front();
  } while (!queued_.empty() && end + get_next_batch_bytes() <= current_.allocated_bytes());
  used_bytes_ += end - std::exchange(offset_, end);
  needs_new_block_ = false;
  update_free_bytes();
  return true;
}

void log_writer::submit_write() {
  const bool sync =
      settings_.sync == sync_policy::always || pending_write_->batches.back().records == 0;
  const auto work = [&next = *pending_write_, target = current_,
                     sync]() -> std::expected<void, error> {
    // A failed sync is fatal even for `errc::disk_full`, so its error code is dropped.
    const auto sync_file = [&next](file& target_file) -> std::expected<void, error> {
      const auto result = sync_and_time(target_file, next.sync_time);
      return result ? std::expected<void, error>{} : error{result.error().message()};
    };
    if (next.previous)
      TRY(sync_file(*next.previous));
    std::uint64_t offset = next.offset;
    for (const log_batch& batch : next.batches) {
      const batch_header header{
          .first = batch.first, .records = batch.records, .synced = next.synced_before};
      TRY(write_batch(*target.contents, target.header.salt, offset, header, batch.payload));
      offset += sizeof(header) + batch.payload.size();
    }
    if (sync)
      TRY(sync_file(*target.contents));
    next.is_segment_linked = target.contents->is_linked();
    return {};
  };
  io_.offload(scheduler::io_queue::log, work, [this, sync](std::expected<void, error> result) {
    if (is_stopped_ || (!result && result.error().code() != errc::disk_full))
      return is_stopped_ ? void() : fail(result.error());
    if (!pending_write_->is_segment_linked) {
      stop();
      return listener_.on_file_removed(segment_name(current_.sequence()));
    }
    is_write_stalled_ = !result;
    if (result) {
      if (sync)
        sync_times_.add(pending_write_->sync_time);
      const pending_write written = *std::exchange(pending_write_, std::nullopt);
      for (const log_batch& batch : written.batches)
        unwritten_bytes_ -= batch.payload.size();
      journal_.mark_written(written.batches.back().last());
      synced_ = std::max(synced_, sync ? journal_.written() : written.synced_before);
      recorded_sync_ = written.synced_before;
      needs_new_block_ = sync;
      recent_sync_count_ += sync ? 1 : 0;
      if (!has_spare_failed_)
        last_error_.reset();
    } else {
      last_error_ = result.error().message();
    }
    update_free_bytes();
    flush();
    listener_.on_log_progress();
  });
}

void log_writer::start_sync() {
  is_syncing_ = needs_new_block_ = true;
  const auto duration = std::make_shared<std::chrono::microseconds>();
  io_.offload(
      scheduler::io_queue::background,
      [target = current_.contents, duration] { return sync_and_time(*target, *duration); },
      [this, duration, through = journal_.written()](std::expected<void, error> result) {
        if (!result)
          return fail(result.error());
        sync_times_.add(*duration);
        is_syncing_ = false;
        synced_ = std::max(synced_, through);
        flush();
        listener_.on_log_progress();
      });
}

void log_writer::request_spare(std::uint64_t preferred_bytes) {
  const bool is_required =
      !pending_write_ && !is_syncing_ && (journal_.sealable_bytes() > 0 || !queued_.empty());
  if (const std::uint64_t bytes = listener_.choose_segment_bytes(preferred_bytes, is_required))
    prepare_spare(bytes);
}

void log_writer::prepare_spare(std::uint64_t bytes) {
  is_preparing_ = true;
  file_header header = current_.header;
  header.version = format_version;
  header.salt = random_.next_below(UINT64_MAX);
  header.location = {0, current_.sequence() + 1, bytes};
  const bool has_large_batches = bytes > settings_.min_segment_bytes &&
                                 std::exchange(recent_sync_count_, 0) <
                                     bytes / settings_.min_segment_bytes * min_syncs_for_zero_fill;
  const auto new_segment = std::make_shared<segment>();
  const auto work = [&directory = data_directory_, header, new_segment,
                     has_large_batches]() -> std::expected<void, error> {
    *new_segment = TRY(make_segment(directory, header, has_large_batches));
    return {};
  };
  io_.offload(scheduler::io_queue::background, work,
              [this, new_segment, bytes](std::expected<void, error> result) {
                if (!result && bytes > get_smallest_segment_bytes(settings_))
                  return prepare_spare(get_smallest_segment_bytes(settings_));
                ++segment_change_count_;
                is_preparing_ = false;
                has_spare_failed_ = !result;
                if (result)
                  spare_ = std::move(*new_segment);
                if (!is_write_stalled_)
                  last_error_ = result ? std::nullopt : std::optional{result.error().message()};
                update_free_bytes();
                flush();
                listener_.on_log_progress();
              });
}

void log_writer::close_stalled(scheduler::completion on_complete) {
  is_stopped_ = true;
  const auto work = [previous = pending_write_ ? pending_write_->previous : nullptr,
                     current = current_.contents]() -> std::expected<void, error> {
    if (previous)
      TRY(previous->sync());
    return current->sync();
  };
  io_.offload(
      scheduler::io_queue::log, work,
      [this, on_complete = std::move(on_complete)](std::expected<void, error> result) mutable {
        result ? on_complete({}) : listener_.on_log_failure(result.error());
      });
}

void log_writer::fail(const error& reason) {
  if (!std::exchange(is_stopped_, true))
    listener_.on_log_failure(reason);
}

} // namespace troupe
