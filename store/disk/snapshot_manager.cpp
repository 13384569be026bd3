#include "store/disk/snapshot_manager.hpp"

#include "store/disk/manifest.hpp"

namespace troupe {

void snapshot_manager::save(scheduler::completion on_complete) {
  is_save_requested_ = true;
  if (on_complete)
    queued_saves_.push_back(std::move(on_complete));
  listener_.schedule_flush();
}

void snapshot_manager::export_snapshot(export_callback on_complete) {
  queued_exports_.push_back(std::move(on_complete));
  listener_.schedule_flush();
}

std::shared_ptr<snapshot_file>
snapshot_manager::receive_snapshot(log_position position, scheduler::completion on_created) {
  auto incoming =
      std::make_shared<snapshot_file>(context_.directory, received_snapshot_name,
                                      make_header({position, context_.recovered.next_segment}));
  context_.io.offload(
      scheduler::io_queue::background,
      [lock_directory = make_lock_job(), incoming]() mutable -> std::expected<void, error> {
        TRY(lock_directory());
        return incoming->create();
      },
      std::move(on_created));
  return incoming;
}

void snapshot_manager::save_if_due() {
  if (!context_.is_closing() && !is_saving() && !context_.is_replacement_pending &&
      schedule_.is_due())
    save(nullptr);
}

file_header snapshot_manager::make_header(log_location location) {
  return {.kind = file_kind::snapshot,
          .store_id = *context_.recovered.store_id,
          .salt = context_.random.next_below(UINT64_MAX),
          .location = location};
}

scheduler::job snapshot_manager::make_lock_job() {
  return [&directory = context_.directory,
          owns_directory = *context_.owns_directory]() -> std::expected<void, error> {
    TRY(directory.create_and_lock());
    if (TRY(read_manifest(directory)).value_or(manifest{}).is_backup)
      return make_error("a backup has been copied into {}", directory.get_path(""));
    if (!owns_directory && TRY(holds_data(directory)))
      return make_error("{} holds data that another server has put there since this one started",
                        directory.get_path(""));
    return {};
  };
}

log_location snapshot_manager::allocate_location() {
  if (!context_.log) {
    // Without a journal, all changes count as one record. Any old segments become obsolete.
    recovery::result& recovered = context_.recovered;
    return {context_.memory_journal ? context_.memory_journal->sealed() : ++recovered.position,
            recovered.next_segment};
  }
  const log_location location = context_.log->get_location();
  if (context_.is_saving_after_removal) // The snapshot replaces the whole log, including the spare
                                        // segment.
    return {context_.log->get_journal().last(), location.segment + 2};
  return location;
}

void snapshot_manager::start_if_requested() {
  if (writer_ || !is_saving())
    return;
  running_saves_ = std::exchange(queued_saves_, {});
  running_exports_ = std::exchange(queued_exports_, {});
  schedule_.record_start();
  listener_.on_snapshot_starting();
  should_publish_ = std::exchange(is_save_requested_, false) || context_.is_persistent();
  const log_location location = allocate_location();
  writer_ = std::make_unique<snapshot_writer>(
      context_.data, context_.recovered.terms, context_.directory, context_.io, context_.settings,
      make_header(location), make_lock_job(), [this] { advance(); });
}

void snapshot_manager::advance() {
  if (writer_->get_stage() == snapshot_writer::stage::ended) {
    finish();
  } else if (writer_->get_stage() == snapshot_writer::stage::written && !writer_->get_error()) {
    const log_position position = writer_->get_location().position;
    if (!context_.log || context_.is_saving_after_removal ||
        context_.log->get_synced_position() >= position) {
      open_for_export();
      if (should_publish_)
        writer_->commit(!listener_.choose_segment_retention(position));
      else
        writer_->discard();
    } else {
      context_.log->request_sync(position);
    }
  }
  context_.listener.on_progress();
}

/// Opens the file under its temporary name, so it stays readable after a rename or a removal.
void snapshot_manager::open_for_export() {
  if (running_exports_.empty())
    return;
  const auto reader = std::make_shared<batch_reader>();
  context_.io.offload(
      scheduler::io_queue::background,
      [&directory = context_.directory, reader]() -> std::expected<void, error> {
        *reader = TRY(batch_reader::open(directory, new_snapshot_name, file_kind::snapshot));
        if (!reader->header)
          return make_error("the header of {} is corrupt", directory.get_path(new_snapshot_name));
        return {};
      },
      [reader, callbacks = std::exchange(running_exports_, {})](
          const std::expected<void, error>& result) mutable {
        for (export_callback& callback : callbacks)
          callback(result ? std::expected<batch_reader, error>{*reader}
                          : error{result.error().message()});
      });
}

void snapshot_manager::finish() {
  const std::unique_ptr<snapshot_writer> writer = std::move(writer_);
  const std::optional<error>& failure = writer->get_error();
  if (failure) {
    schedule_.record_failure();
    if (!context_.is_closing())
      context_.listener.on_notice(fmt::format("the snapshot failed: {}", failure->message()));
    for (export_callback& callback : std::exchange(running_exports_, {}))
      callback(error{failure->message()});
  } else if (should_publish_) {
    schedule_.record_success(writer->get_file_bytes());
    context_.owns_directory = true;
  }
  listener_.on_snapshot_ended(*writer, !failure && should_publish_);
  for (scheduler::completion& callback : std::exchange(running_saves_, {}))
    callback(failure ? error{failure->message()} : std::expected<void, error>{});
  listener_.on_snapshot_idle();
}

bool snapshot_manager::cancel_all() {
  is_save_requested_ = false;
  queued_exports_.clear();
  for (scheduler::completion& callback : std::exchange(queued_saves_, {}))
    callback(error{"the server is stopping"});
  if (!writer_)
    return false;
  writer_->abort();
  return true;
}

} // namespace troupe
