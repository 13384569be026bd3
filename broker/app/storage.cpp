#include "broker/app/storage.hpp"

#include "broker/replication/replication.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

storage::storage(const options& settings, event_loop& loop, keyspace_directory& keyspace,
                 client_registry& clients, replication& roles, server_state& state,
                 std::shared_ptr<disk> data_directory, std::unique_ptr<scheduler> io_scheduler,
                 task on_ready)
    : settings_(settings), loop_(loop), keyspace_(keyspace), clients_(clients), roles_(roles),
      state_(state), on_ready_(std::move(on_ready)),
      dump_link_(data_directory ? dump_link{} : dump_link{settings}),
      data_directory_(data_directory ? std::move(data_directory)
                                     : open_data_directory(settings.dir, dump_link_.get_name())),
      scheduler_(std::move(io_scheduler)),
      data_(keyspace_.data(), *data_directory_, *scheduler_, keyspace_.time(), settings, *this),
      ticker_([this] { tick(); }) {}

std::expected<void, error> storage::load() {
  keyspace_.begin_loading();
  load_start_ = last_report_ = steady_clock::now();
  return load_for(250ms);
}

void storage::reload() {
  load_start_ = last_report_ = steady_clock::now();
  load_soon();
}

void storage::load_soon() {
  loop_.post([this] {
    if (const auto result = load_for(20ms); !result)
      state_.abort(result.error());
  });
}

std::expected<void, error> storage::load_for(std::chrono::milliseconds slice) {
  const auto until = steady_clock::now() + slice;
  while (!TRY(data_.load_step())) {
    const auto now = steady_clock::now();
    if (now < until)
      continue;
    if (const recovery& load = *data_.get_recovery(); now - last_report_ >= 1s) {
      last_report_ = now;
      spdlog::info("Loading: {} of {} MB", load.loaded_bytes() >> 20, load.total_bytes() >> 20);
    }
    load_soon();
    return {};
  }
  TRY(roles_.on_loaded());
  keyspace_.end_loading(data_);
  log_data_origin();
  if (data_.get_replacement_count() > 0)
    return {};
  dump_link_.update();
  loop_.post([this] {
    tick();
    on_ready_();
  });
  return {};
}

void storage::log_data_origin() {
  const std::string path = data_directory_->get_path("");
  const bool is_first_load = data_.get_replacement_count() == 0;
  if (is_first_load && data_.is_directory_new())
    spdlog::info("{} holds no data, so the server starts with a new, empty data directory", path);
  if (is_first_load && data_.is_restored_from_backup())
    spdlog::info("{} holds a backup, which is restored", path);
  if (const std::size_t keys = keyspace_.data().key_count(); keys > 0)
    spdlog::info("Loaded {} keys from {} in {:.2f} s", keys, path,
                 std::chrono::duration<double>{steady_clock::now() - load_start_}.count());
}

void storage::tick() {
  // An idle server must notice a step of the wall clock too.
  keyspace_.refresh_time();
  keyspace_.finish_work();
  data_.tick();
  trimmer_.tick();
  keyspace_.timers().set(ticker_, keyspace_.time().now() + 1s);
}

std::string storage::describe_durability() const {
  const options& settings = settings_;
  const std::string data_directory = data_directory_->get_path("");
  if (!settings.keep_log && settings.save_rules.empty())
    return "A reply promises nothing on disk: changes are lost at exit, unless you SAVE";
  if (!settings.keep_log)
    return fmt::format("A reply promises nothing on disk: a crash loses all changes since the last "
                       "snapshot in {}",
                       data_directory);
  if (!settings.etcd.empty())
    return fmt::format("A reply means that the write is synced on every in-sync node of shard {}, "
                       "and on at least {}; this node's copy is in {}",
                       settings.shard, settings.min_copies, data_directory);
  if (settings.sync == sync_policy::always)
    return fmt::format("A reply means that the write is synced to {}, and survives a power cut",
                       data_directory);
  return fmt::format("A reply means that the write is in {} and survives a crash of the server; a "
                     "power cut can lose {}",
                     data_directory,
                     settings.sync == sync_policy::everysec
                         ? "about the last second"
                         : "what the system has not yet written");
}

void storage::on_progress() {
  roles_.on_progress();
  release_replies();
}

void storage::release_replies() {
  clients_.scheduler.on_disk_progress();
  keyspace_.on_disk_progress();
}

void storage::on_notice(std::string_view text) {
  spdlog::warn("{}", text);
}

void storage::on_failure(const error& reason) {
  state_.abort(reason);
}

} // namespace troupe
