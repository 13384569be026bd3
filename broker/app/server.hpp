#pragma once

#include "actors/runtime/actor_runtime.hpp"
#include "broker/app/defragmenter.hpp"
#include "broker/app/server_simulator.hpp"
#include "broker/app/storage.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/session/request_dispatcher.hpp"
#include "broker/web/web_server.hpp"

#include <deque>

namespace troupe {

/// The composition root: constructs the components, connects them, and starts and stops them. No
/// component refers to it, except through `server_control`.
class server final : private server_control {
public:
  /// `data_directory` replaces the one that the options name, and `system` one of its own.
  server(options settings, const clock& time, std::uint64_t seed,
         std::shared_ptr<disk> data_directory = nullptr, caf::actor_system* system = nullptr,
         server_simulator* simulator = nullptr);
  ~server() override;

  /// Opens the sockets and the data directory.
  std::expected<void, error> listen();
  /// Opens the data directory alone.
  std::expected<void, error> open_data();
  /// Calls `callback` from `run`, once the data is loaded.
  void when_loaded(task callback);
  std::uint16_t port() const { return static_cast<std::uint16_t>(settings_.port); }

  /// Makes the calling thread the keyspace thread, until `stop`, SHUTDOWN or a disk failure.
  std::expected<void, error> run();
  /// Shuts down as SHUTDOWN does. Any thread may call this.
  void stop();
  /// Has SIGINT and SIGTERM stop the server.
  void stop_on_signals();
  /// Returns once all that is due by the clock has happened. Not for the keyspace thread.
  void catch_up();

  const server_services& get_services() const { return services_; }
  caf::actor_system& get_actor_system() const { return runtime_.system(); }

  /// Called once the data is loaded and clients are served.
  std::function<void()> on_ready;

private:
  void reconfigure(options changed) override;
  void shut_down(std::optional<bool> with_snapshot,
                 std::move_only_function<void(const error&)> on_failure) override;

  std::unique_ptr<scheduler> make_io_scheduler();
  std::expected<std::unique_ptr<etcd_client>, error> make_etcd_client();
  std::expected<void, error> start_replication();
  void announce_ready() const;

  options settings_;
  server_simulator* const simulator_;
  actor_runtime runtime_;
  std::deque<event_loop> io_loops_; // They outlive `loop_`, whose queue may hold their sockets.
  web_server web_;                  // The same.
  event_loop loop_;
  server_state state_;
  std::deque<io_thread> io_threads_;
  actor_keyspace modules_;
  keyspace_directory& keyspace_ = modules_.directory;

  // Some of these receive a reference to a later member, which they only store.
  access_control access_{settings_, keyspace_.commands(), keyspace_.context()};
  key_tracking tracking_{settings_, loop_, keyspace_, clients_};
  client_pause pause_{keyspace_, clients_};
  monitor_feed monitors_{keyspace_};
  admission_pipeline admission_{keyspace_, access_, pause_, scripts_, state_, loop_.guard()};
  client_registry clients_;
  request_dispatcher dispatcher_{settings_, keyspace_, admission_, monitors_, clients_.eviction};
  listener listener_;
  storage storage_;
  busy_script_poller script_poller_{loop_, keyspace_, clients_, io_threads_};
  script_runner scripts_;
  defragmenter defragmenter_{keyspace_};
  replication replication_;
  std::unique_ptr<replica_group> group_;
  std::unique_ptr<sharding> sharding_;
  slow_log slow_commands_;
  server_services services_;
  std::size_t next_io_thread_index_ = 0;
};

} // namespace troupe
