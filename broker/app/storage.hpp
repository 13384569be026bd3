#pragma once

#include "actors/runtime/timer_queue.hpp"
#include "broker/app/dump_link.hpp"
#include "broker/config/allocator.hpp"
#include "broker/session/client_registry.hpp"
#include "broker/session/server_state.hpp"
#include "store/disk/persistence.hpp"

namespace troupe {

class replication;

/// A server's data directory, and the threads and timer that persistence needs.
class storage final : private persistence_listener {
public:
  /// Without `data_directory`, it opens the directory that the options name. `on_ready` is called
  /// after the first load.
  storage(const options& settings, event_loop& loop, keyspace_directory& keyspace,
          client_registry& clients, replication& roles, server_state& state,
          std::shared_ptr<disk> data_directory, std::unique_ptr<scheduler> io_scheduler,
          task on_ready);
  /// The scheduler stops first, since its jobs use the other members.
  ~storage() override { scheduler_.reset(); }

  /// Comes before `load`. See `dump_link::restore_snapshot`.
  std::expected<void, error> restore_snapshot() {
    return dump_link_.restore_snapshot(*data_directory_);
  }
  /// Loads for up to 250 ms. If that is not enough, loading continues between clients' requests.
  std::expected<void, error> load();

  persistence& data() { return data_; }
  const dump_link& get_dump_link() const { return dump_link_; }
  /// Loads the data again, after a leader's snapshot has replaced it.
  void reload();
  /// One sentence on the durability of an acknowledged write under the current options.
  std::string describe_durability() const;

private:
  void on_progress() override;
  void on_commit_limit_raised() override { release_replies(); }
  void on_notice(std::string_view text) override;
  void on_failure(const error& reason) override;

  std::expected<void, error> load_for(std::chrono::milliseconds slice);
  void load_soon();
  void log_data_origin();
  void release_replies();
  void tick();

  const options& settings_;
  event_loop& loop_;
  keyspace_directory& keyspace_;
  client_registry& clients_;
  replication& roles_;
  server_state& state_;
  task on_ready_;
  dump_link dump_link_;
  std::shared_ptr<disk> data_directory_;
  std::unique_ptr<scheduler> scheduler_;
  persistence data_;
  callback_timer ticker_;
  heap_trimmer trimmer_;
  std::chrono::steady_clock::time_point load_start_;
  std::chrono::steady_clock::time_point last_report_;
};

} // namespace troupe
