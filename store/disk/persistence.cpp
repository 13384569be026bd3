#include "store/disk/persistence.hpp"

#include "store/disk/small_file.hpp"

namespace troupe {

persistence::persistence(dataset& data, disk& directory, scheduler& io, const clock& time,
                         const durability& settings, persistence_listener& owner)
    : context_{.data = data,
               .directory = reserved_disk{directory},
               .io = io,
               .settings = settings,
               .listener = owner,
               .random = random_source{data.context().random.next_below(UINT64_MAX)}},
      recovery_(std::make_unique<recovery>(data, context_.directory)),
      replicated_log_(context_, [this] { schedule_flush(); }), schedule_(context_, time),
      snapshots_(context_, schedule_, *this), space_(context_, snapshots_, replicated_log_),
      directory_monitor_(context_.directory, io, *this) {}

persistence::~persistence() {
  context_.data.context().log = nullptr;
}

std::expected<bool, error> persistence::load_step() {
  if (!context_.owns_directory) {
    context_.initial_memory_bytes = get_used_memory();
    // A non-persistent server does not lock an empty directory until it saves a snapshot.
    context_.owns_directory = context_.is_persistent() || TRY(holds_data(context_.directory));
    if (*context_.owns_directory)
      TRY(context_.directory.create_and_lock());
  }
  const bool owns_directory = *context_.owns_directory;
  if (owns_directory && !TRY(recovery_->load_step()))
    return false;
  for (const std::string& notice : recovery_->notices)
    context_.listener.on_notice(notice);
  recovery::result& recovered = context_.recovered;
  recovered = std::move(recovery_->recovered);
  recovery_.reset();
  if (owns_directory)
    TRY(prepare_directory());
  is_directory_new_ = owns_directory && !recovered.store_id;
  if (!recovered.store_id)
    recovered.store_id = context_.random.next_below(UINT64_MAX);
  schedule_.record_load();
  if (context_.settings.keep_log)
    TRY(open_log());
  recovered.log.reset();
  return true;
}

std::expected<void, error> persistence::prepare_directory() {
  disk& directory = context_.directory;
  const bool keeps_snapshot = replacement_count_ == 0 || context_.is_persistent();
  if (!keeps_snapshot && TRY(has_file(directory, manifest_name))) {
    TRY(directory.remove(manifest_name));
    TRY(directory.sync_directory());
  }
  for (const std::string& name : TRY(directory.list()))
    if (is_temporary_file(name) || (name == reserve_name && !context_.settings.keep_log) ||
        (name == snapshot_name && !keeps_snapshot))
      TRY(directory.remove(name));
  if (context_.settings.keep_log || TRY(holds_data(directory)))
    return rebuild_manifest(directory);
  return {};
}

std::expected<void, error> persistence::open_log() {
  recovery::result& recovered = context_.recovered;
  if (!recovered.log) {
    const file_header header{.kind = file_kind::segment,
                             .store_id = *recovered.store_id,
                             .salt = context_.random.next_below(UINT64_MAX),
                             .location = {recovered.position + 1, recovered.next_segment,
                                          context_.settings.min_segment_bytes}};
    recovered.log = {.current = TRY(make_segment(context_.directory, header)),
                     .position = recovered.position};
  }
  log_writer::listener& self = *this;
  context_.log = std::make_unique<log_writer>(context_.directory, context_.io, context_.settings,
                                              context_.random, self, *recovered.log);
  context_.data.context().log = &context_.log->get_journal();
  schedule_flush();
  return space_.start();
}

void persistence::replace_data(replacement next) {
  replacement_ = std::move(next);
  context_.is_replacement_pending = true;
  schedule_flush();
}

void persistence::replace_if_idle() {
  if (is_closing() || context_.is_saving_after_removal || snapshots_.is_saving() ||
      (context_.log && !context_.log->is_idle()))
    return;
  replacement next = *std::exchange(replacement_, std::nullopt);
  context_.is_replacement_pending = false;
  next.clear_data();
  context_.data.context().log = nullptr;
  context_.log.reset();
  context_.memory_journal.reset();
  space_.clear_retention();
  schedule_.reset_log_bytes();
  context_.owns_directory = true;
  ++replacement_count_;
  recovery_ = std::make_unique<recovery>(context_.data, context_.directory);
  context_.io.offload(
      scheduler::io_queue::background,
      [incoming = next.snapshot] { return incoming->publish_and_supersede_log(); },
      [this, reload = std::move(next.reload)](const std::expected<void, error>& result) mutable {
        result ? reload() : on_log_failure(result.error());
      });
}

void persistence::schedule_flush() {
  if (std::exchange(is_flush_scheduled_, true))
    return;
  context_.io.run_soon([this] {
    is_flush_scheduled_ = false;
    replicated_log_.flush_memory_journal();
    if (!recovery_)
      context_.log && !context_.is_saving_after_removal ? context_.log->flush() : on_sealed();
    if (replacement_)
      replace_if_idle();
  });
}

void persistence::tick() {
  if (recovery_)
    return;
  if (context_.is_saving_after_removal)
    return --emergency_delay_ticks_ == 0 ? save_emergency_snapshot() : void();
  snapshots_.save_if_due();
  if (!context_.log)
    return;
  directory_monitor_.start_check();
  const bool had_backpressure = needs_backpressure();
  space_.tick();
  context_.log->tick();
  if (had_backpressure && !needs_backpressure())
    context_.listener.on_progress();
}

void persistence::request_sync(log_position position) {
  if (context_.log && context_.settings.sync != sync_policy::always)
    context_.io.run_soon(
        [this, position] { context_.log ? context_.log->request_sync(position) : void(); });
}

bool persistence::flush_complete_records(bool sync) {
  replicated_log_.flush_memory_journal();
  if (!context_.log)
    return true;
  log_writer& log = *context_.log;
  if (sync)
    log.request_sync(log.get_journal().last());
  log.flush();
  return log.get_synced_position() >= log.get_journal().last() || log.is_stalled();
}

void persistence::on_log_progress() {
  const std::optional<std::string>& log_error = context_.log->get_last_error();
  if (std::exchange(has_log_error_, log_error.has_value()) != has_log_error_)
    context_.listener.on_notice(log_error ? fmt::format("the log cannot grow: {}", *log_error)
                                          : "the log can grow again");
  space_.update_budget_if_stale();
  if (snapshots_.get_writer() != nullptr)
    snapshots_.advance();
  else if (schedule_.is_log_too_long())
    snapshots_.save_if_due();
  if (replacement_)
    schedule_flush();
  context_.listener.on_progress();
  continue_closing();
}

void persistence::on_snapshot_idle() {
  schedule_flush();
  continue_closing();
}

void persistence::on_log_failure(const error& reason) {
  context_.listener.on_failure(
      make_error("{}. What the log holds is now unknown, so the server stops without "
                 "acknowledging anything more. Check the disk, then start it again.",
                 reason.message()));
}

void persistence::on_directory_moved() {
  context_.listener.on_failure(
      make_error("{} was moved while the server was running, so the server stops. The "
                 "moved directory has all the data: move it back, or name it with --dir.",
                 context_.directory.get_path("")));
}

void persistence::on_file_removed(const std::string& name) {
  if (context_.is_saving_after_removal || !context_.log)
    return;
  context_.log->stop();
  context_.is_saving_after_removal = true;
  removed_file_name_ = name;
  if (snapshots_.get_writer() != nullptr) // It may be waiting for a sync of the log.
    snapshots_.advance();
  context_.listener.on_notice(
      fmt::format("{} was removed or replaced, so no more writes are acknowledged",
                  context_.directory.get_path(name)));
}

void persistence::save_emergency_snapshot() {
  const auto stop_server = [this](const std::expected<void, error>& result) {
    context_.listener.on_failure(make_error(
        "{} was removed or replaced while the server was running, so the server stops. {}",
        context_.directory.get_path(removed_file_name_),
        result ? "All data has been saved to a new snapshot: start the server again."
               : "The data could not be saved: " + result.error().message()));
  };
  if (has_aborted_snapshot_)
    stop_server(error{"the server was stopping"});
  else
    snapshots_.save(stop_server);
}

void persistence::close(bool with_snapshot, scheduler::completion on_closed) {
  if (recovery_)
    return on_closed({});
  if (context_.is_saving_after_removal) // That ends with `persistence_listener::on_failure`.
    return;
  if (with_snapshot)
    return snapshots_.save(
        [this, on_closed = std::move(on_closed)](std::expected<void, error> result) mutable {
          result ? close(false, std::move(on_closed)) : on_closed(std::move(result));
        });
  context_.on_closed = std::move(on_closed);
  has_aborted_snapshot_ = snapshots_.cancel_all();
  continue_closing();
}

void persistence::continue_closing() {
  if (!is_closing() || snapshots_.get_writer() != nullptr || context_.is_saving_after_removal)
    return;
  if (context_.log) {
    log_writer& log = *context_.log;
    if (log.get_synced_position() == log.get_journal().last() &&
        !std::exchange(context_.is_marked_clean, true))
      log.enqueue_sync_marker();
    log.request_sync(log.get_journal().last());
    if (log.get_synced_position() < log.get_journal().last() || log.is_writing()) {
      if (log.is_stalled())
        log.close_stalled(std::exchange(context_.on_closed, nullptr));
      return;
    }
  }
  std::exchange(context_.on_closed, nullptr)({});
}

} // namespace troupe
