#include "simulation/simulated_host.hpp"

#include "broker/app/server.hpp"
#include "broker/commands/cluster/replication_report.hpp"
#include "broker/replication/replication.hpp"
#include "simulation/simulated_etcd_client.hpp"
#include "support/test_settings.hpp"

#include <absl/cleanup/cleanup.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace troupe {

namespace {

constexpr std::chrono::milliseconds max_disk_latency{1200};

/// The sizes are small, so that little data crosses every boundary.
options make_member_options(std::size_t index) {
  static const options defaults;
  options settings = defaults;
  settings.port = simulated_group::first_port + static_cast<std::int64_t>(index);
  settings.etcd.resize(1);
  settings.shard = "main";
  settings.databases = 1;
  settings.log_level = get_env_or("TROUPE_TEST_LOGLEVEL", "nothing");
  settings.defragments = false;
  settings.client_memory_bytes = 0;
  settings.min_segment_bytes = 8 * block_bytes;
  settings.max_segment_bytes = 16 * block_bytes;
  settings.compact_min_bytes = 64 * block_bytes;
  settings.snapshot_slice_bytes = 256;
  settings.backlog_bytes = 1024;
  return settings;
}

caf::actor_system& get_shared_actor_system() {
  static const actor_runtime runtime;
  return runtime.system();
}

} // namespace

class simulated_host::disk_scheduler final : public scheduler {
public:
  explicit disk_scheduler(simulated_host& host) : host_(host) {}

  void offload(io_queue where, job work, completion on_complete) override {
    simulation_context& context = host_.group_.context;
    simulated_time& idle_at = idle_times_.at(std::to_underlying(where));
    idle_at = std::max(idle_at, context.now) + context.draw_latency(max_disk_latency);
    host_.tasks_.push(idle_at, [this, work = std::move(work),
                                on_complete = std::move(on_complete)]() mutable {
      std::expected<void, error> result = work();
      host_.schedule({},
                     [on_complete = std::move(on_complete), result = std::move(result)]() mutable {
                       on_complete(std::move(result));
                     });
    });
  }
  void run_soon(task work) override { host_.loop_->post(std::move(work)); }

private:
  simulated_host& host_;
  std::array<simulated_time, 2> idle_times_{};
};

simulated_host::simulated_host(simulated_group& group, std::size_t index)
    : index(index), time(group.context),
      data_disk(std::make_shared<simulated_disk>(group.context.random.next_below(UINT64_MAX))),
      group_(group) {
  data_disk->before_call = [this](auto call, const auto& /*name*/) {
    return check_disk_call(call);
  };
}

simulated_host::~simulated_host() = default;

simulated_disk::call_result simulated_host::check_disk_call(simulated_disk::action call) {
  using enum simulated_disk::call_result;
  if (call == simulated_disk::action::read)
    return proceed;
  if (disk_calls_until_power_cut_ == 0U)
    return skip;
  if (disk_calls_until_power_cut_)
    --*disk_calls_until_power_cut_;
  return skips_syncs && call == simulated_disk::action::sync ? skip : proceed;
}

void simulated_host::run_in_process(const std::function<void()>& work) {
  std::swap(allocated_bytes, allocated_bytes_);
  const absl::Cleanup restore = [this] { std::swap(allocated_bytes, allocated_bytes_); };
  work();
}

void simulated_host::start() {
  is_powered_ = true;
  is_paused_ = false;
  disk_calls_until_power_cut_.reset();
  if (is_running())
    return;
  is_stop_requested_ = false;
  run_in_process([this] {
    server_simulator* simulator = this;
    server_ = std::make_unique<server>(make_member_options(index), time,
                                       group_.context.random.next_below(UINT64_MAX), data_disk,
                                       &get_shared_actor_system(), simulator);
    std::ignore = server_->get_services().access.load();
    if (const auto opened = server_->open_data(); !opened)
      throw simulation_failure{"node {} does not start: {}", index, opened.error().message()};
  });
  schedule({}, [] {});
}

void simulated_host::kill() {
  if (!is_running())
    return;
  run_in_process([this] {
    server_->get_services().clients.close_all();
    tasks_.clear();
    server_.reset();
    tasks_.clear(); // The destructors may have scheduled more.
  });
  is_paused_ = false;
  group_.network.collect_output(index);
}

void simulated_host::cut_power(bool is_immediate) {
  if (!is_immediate && is_running()) {
    disk_calls_until_power_cut_ = 1 + group_.context.random.next_below(8);
    return;
  }
  kill();
  data_disk->cut_power();
  is_powered_ = false;
}

void simulated_host::replace_disk() {
  kill();
  for (const auto& [name, bytes] : data_disk->files())
    std::ignore = data_disk->remove(name);
  start();
}

void simulated_host::request_stop() {
  is_stop_requested_ = is_running();
  schedule({}, [this] { server_->stop(); });
}

bool simulated_host::is_leader() const {
  return is_running() && server_->get_services().replicator.is_leader();
}

std::string simulated_host::get_replication_field(std::string_view name) const {
  if (is_running())
    for (const auto& [field, value] : replication_fields(server_->get_services()))
      if (field == name)
        return value;
  return {};
}

void simulated_host::schedule(simulated_time delay, task work) {
  if (is_running())
    tasks_.push(group_.context.now + delay, std::move(work));
}

simulated_time simulated_host::get_next_time() const {
  return is_paused_ ? simulated_time::max() : tasks_.get_next_time();
}

void simulated_host::run_next_task() {
  const auto has_lost_power = [this] { return disk_calls_until_power_cut_ == 0U; };
  run_in_process([&] {
    tasks_.pop()();
    if (commits_early && is_leader())
      server_->get_services().storage.get_replicated_log().limit_commits(
          server_->get_services().storage.get_or_create_journal().last());
    if (!has_lost_power() && !loop_->is_stopped()) {
      loop_->io().restart();
      loop_->io().poll();
    }
  });
  if (has_lost_power())
    return cut_power(true);
  group_.network.collect_output(index);
  if (!loop_->is_stopped())
    return;
  std::expected<void, error> result;
  run_in_process([&] { result = server_->run(); });
  if (!result || !is_stop_requested_)
    throw simulation_failure{"node {} exited: {}", index, result ? "" : result.error().message()};
  kill();
}

void simulated_host::accept(int descriptor) {
  using owned_descriptor = boost::asio::posix::stream_descriptor;
  schedule({}, [this, socket = owned_descriptor{loop_->io(), descriptor}]() mutable {
    server_->get_services().clients.accept({socket.release(), false, "127.0.0.1:1", "127.0.0.1:2"},
                                           server_->get_services().io_threads.front());
  });
}

void simulated_host::call_after(std::chrono::microseconds delay, task callback) {
  tasks_.push(group_.context.now + time.to_true_duration(delay), std::move(callback));
}

int simulated_host::connect(std::string_view /*host*/, std::uint16_t port) {
  return group_.network.connect_server(index, port - simulated_group::first_port);
}

std::unique_ptr<scheduler> simulated_host::make_scheduler(event_loop& loop) {
  loop_ = &loop;
  return std::make_unique<disk_scheduler>(*this);
}

std::unique_ptr<etcd_client> simulated_host::make_etcd_client() {
  return std::make_unique<simulated_etcd_client>(group_, *this);
}

} // namespace troupe
