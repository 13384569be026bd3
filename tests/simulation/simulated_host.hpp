#pragma once

#include "broker/app/server_simulator.hpp"
#include "durability/simulated_disk.hpp"
#include "simulation/simulated_clock.hpp"

namespace troupe {

class server;
class simulated_group;

/// A machine with a disk and a clock, on which the real server runs.
class simulated_host final : private server_simulator {
public:
  simulated_host(simulated_group& group, std::size_t index);
  ~simulated_host() override;

  /// Powers the host on, and resumes or starts the server.
  void start();
  void kill();
  /// Takes effect within the next few disk calls, or at once if `is_immediate`.
  void cut_power(bool is_immediate);
  /// Restarts the server on an empty data directory.
  void replace_disk();
  void pause() { is_paused_ = is_running(); }
  /// As SIGTERM does.
  void request_stop();

  bool is_powered() const { return is_powered_; }
  bool is_running() const { return server_ != nullptr; }
  bool is_stopping() const { return is_stop_requested_; }
  bool is_leader() const;
  /// A field of INFO replication, or an empty string.
  std::string get_replication_field(std::string_view name) const;

  /// Runs `work` in the server's process, unless that ends first.
  void schedule(simulated_time delay, task work);
  simulated_time get_next_time() const;
  void run_next_task();
  void accept(int descriptor);

  const std::size_t index;
  simulated_clock time;
  const std::shared_ptr<simulated_disk> data_disk;
  /// Injected bugs: the disk ignores syncs; the server commits without waiting for replicas.
  bool skips_syncs = false;
  bool commits_early = false;

private:
  class disk_scheduler;

  void call_after(std::chrono::microseconds delay, task callback) override;
  int connect(std::string_view host, std::uint16_t port) override;
  std::unique_ptr<scheduler> make_scheduler(event_loop& loop) override;
  std::unique_ptr<etcd_client> make_etcd_client() override;

  /// Runs `work` with this host's value of the thread-local `allocated_bytes`.
  void run_in_process(const std::function<void()>& work);
  simulated_disk::call_result check_disk_call(simulated_disk::action call);

  simulated_group& group_;
  event_queue tasks_;
  std::unique_ptr<server> server_;
  event_loop* loop_ = nullptr;
  std::int64_t allocated_bytes_ = 0;
  std::optional<std::uint64_t> disk_calls_until_power_cut_;
  bool is_powered_ = true;
  bool is_paused_ = false;
  bool is_stop_requested_ = false;
};

} // namespace troupe
