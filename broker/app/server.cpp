#include "broker/app/server.hpp"

#include "actors/runtime/disk_threads.hpp"
#include "broker/commands/families.hpp"
#include "broker/config/version.hpp"
#include "broker/failover/etcd_gateway.hpp"
#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <spdlog/spdlog.h>

#include <future>
#include <thread>

namespace troupe {

namespace {

constexpr const char* volatile_jobs_error =
    "appendonly is no, so a crash would lose acknowledged jobs. To keep jobs, set 'appendonly yes' "
    "in the configuration file and restart. To accept their loss, set 'volatile-jobs yes'.";

std::string make_run_id(std::uint64_t seed) {
  random_source random{~seed};
  std::string id;
  while (id.size() < 40)
    id += fmt::format("{:x}", random.next_below(16));
  return id;
}

spdlog::level::level_enum parse_log_level(std::string_view name) {
  if (name == "notice")
    return spdlog::level::info;
  if (name == "warning")
    return spdlog::level::warn;
  return name == "nothing" ? spdlog::level::off : spdlog::level::debug;
}

void await_signal(server& instance, const std::shared_ptr<boost::asio::signal_set>& signals) {
  signals->async_wait([&instance, signals](const auto& /*cancelled*/, int /*signal*/) {
    instance.stop();
    await_signal(instance, signals);
  });
}

} // namespace

server::server(options settings, const clock& time, std::uint64_t seed,
               std::shared_ptr<disk> data_directory, caf::actor_system* system,
               server_simulator* simulator)
    : settings_(std::move(settings)), simulator_(simulator), runtime_(system),
      loop_(runtime_.system(), simulator), state_(loop_, time.now(), make_run_id(seed)),
      modules_(loop_, time, get_all_commands(),
               {static_cast<std::uint32_t>(settings_.databases), settings_.passivate, seed}),
      clients_(settings_, loop_, keyspace_, modules_.waits, access_, dispatcher_,
               [this](client& peer) {
                 monitors_.set_monitoring(peer, false);
                 tracking_.stop(peer);
               }),
      listener_(loop_, settings_,
                [this](accepted_socket socket) {
                  clients_.accept(std::move(socket),
                                  io_threads_[next_io_thread_index_++ % io_threads_.size()]);
                }),
      storage_(settings_, loop_, keyspace_, clients_, replication_, state_,
               std::move(data_directory), make_io_scheduler(), [this] { announce_ready(); }),
      scripts_(settings_, keyspace_, admission_, monitors_, script_poller_, state_, seed),
      replication_(settings_, loop_, modules_, storage_.data(), clients_, admission_, scripts_,
                   state_, [this] { storage_.reload(); }),
      services_{.settings = settings_,
                .control = *this,
                .state = state_,
                .keyspace = keyspace_,
                .access = access_,
                .admission = admission_,
                .clients = clients_,
                .monitors = monitors_,
                .pause = pause_,
                .tracking = tracking_,
                .slow_commands = slow_commands_,
                .scripts = scripts_,
                .storage = storage_.data(),
                .replicator = replication_,
                .acceptors = listener_,
                .io_threads = io_threads_} {
  modules_.server = &services_;
  if (settings_.io_threads == 1)
    io_threads_.emplace_back(loop_, loop_);
  while (std::ssize(io_threads_) < settings_.io_threads)
    io_threads_.emplace_back(loop_, io_loops_.emplace_back(runtime_.system()));
  settings_.dump_name = storage_.get_dump_link().get_name();
  server::reconfigure(settings_);
}

server::~server() {
  web_.stop();
}

std::expected<void, error> server::listen() {
  TRY(access_.load());
  settings_.port = TRY(listener_.open());
  settings_.http_port = TRY(web_.open(
      {.settings = settings_,
       .time = keyspace_.time(),
       .keyspace_loop = loop_,
       .clients = clients_,
       .io = io_threads_.front(),
       .check_readiness = [this](readiness_kind kind) { return get_readiness(services_, kind); },
       .collect_metrics = [this] { return collect_server_metrics(services_, modules_); }}));
  return open_data();
}

std::expected<void, error> server::open_data() {
  TRY(storage_.restore_snapshot());
  TRY(start_replication());
  return storage_.load();
}

std::unique_ptr<scheduler> server::make_io_scheduler() {
  if (simulator_ != nullptr)
    return simulator_->make_scheduler(loop_);
  return std::make_unique<disk_threads>(runtime_.system(), loop_);
}

std::expected<std::unique_ptr<etcd_client>, error> server::make_etcd_client() {
  if (simulator_ != nullptr)
    return simulator_->make_etcd_client();
  return etcd_gateway::make(loop_, replication_.time(), settings_);
}

std::expected<void, error> server::start_replication() {
  TRY(replication_.start());
  if (settings_.etcd.empty())
    return {};
  group_ = std::make_unique<replica_group>(settings_, loop_, modules_, storage_.data(), clients_,
                                           state_, replication_, TRY(make_etcd_client()));
  services_.group = group_.get();
  replication_.set_controller(*group_);
  if (!settings_.cluster_enabled)
    return {};
  sharding_ = std::make_unique<sharding>(settings_, loop_, keyspace_, modules_.channels,
                                         replication_, *group_, TRY(make_etcd_client()));
  services_.cluster = sharding_.get();
  admission_.slots = &sharding_->router;
  replication_.on_tick = std::bind_front(&sharding::tick, sharding_.get());
  return {};
}

void server::when_loaded(task callback) {
  loop_.post([this, callback = std::move(callback)]() mutable {
    keyspace_.is_loading() ? when_loaded(std::move(callback)) : callback();
  });
}

void server::announce_ready() const {
  spdlog::info("{}", storage_.describe_durability());
  if (port() != 0)
    spdlog::info("Troupe {} is ready to accept connections on {} port {}", get_troupe_version(),
                 find_option("bind")->value.get(settings_), port());
  if (!settings_.unix_socket.empty())
    spdlog::info("Troupe {} is ready to accept connections at {}", get_troupe_version(),
                 settings_.unix_socket);
  if (settings_.tls_port != 0)
    spdlog::info("Troupe {} is ready to accept TLS connections on {} port {}", get_troupe_version(),
                 find_option("bind")->value.get(settings_), settings_.tls_port);
  web_.log_url();
  if (on_ready)
    on_ready();
}

void server::reconfigure(options changed) {
  settings_ = std::move(changed);
  keyspace_.context().packing = settings_;
  keyspace_.limits().set_memory_limit(settings_.max_memory);
  modules_.job_history.set_history_limit(settings_.job_history_bytes);
  modules_.events.select(settings_.events);
  keyspace_.maintenance().configure(settings_);
  modules_.queues.reject_new_jobs(
      settings_.keep_log || settings_.allows_volatile_jobs ? "" : volatile_jobs_error);
  defragmenter_.set_enabled(settings_.defragments);
  spdlog::set_level(parse_log_level(settings_.log_level));
  scripts_.lua().set_memory_limit(settings_.script_memory_bytes);
  slow_commands_.configure(keyspace_, settings_);
  keyspace_.failures().hides_names_from_log = settings_.hide_names_from_log;
  clients_.update_idle_timer();
  clients_.eviction.enforce();
  web_.reload_tls(settings_);
  tracking_.enforce_limit();
}

std::expected<void, error> server::run() {
  std::vector<std::jthread> threads;
  threads.reserve(io_loops_.size());
  for (event_loop& loop : io_loops_)
    threads.emplace_back([&loop] { loop.run(); });
  loop_.run();
  web_.stop();

  // Every socket closes on its own thread, after the replies that are queued for it.
  clients_.close_all();
  for (io_thread& io : io_threads_) {
    io.outbound.send([&io] { io.loop.stop(); });
    io.outbound.flush();
  }
  return state_.get_result();
}

void server::stop() {
  loop_.post_io_task([this] { shut_down(std::nullopt, nullptr); });
}

void server::shut_down(std::optional<bool> with_snapshot,
                       std::move_only_function<void(const error&)> on_failure) {
  const bool save = with_snapshot.value_or(!settings_.keep_log && !settings_.save_rules.empty());
  state_.saves_before_stopping = save;
  if (std::exchange(state_.is_stopping, true))
    return;
  task close = [this, save, on_failure = std::move(on_failure)]() mutable {
    storage_.data().close(save, [this, on_failure = std::move(on_failure)](
                                    std::expected<void, error> closed) mutable {
      if (closed)
        return loop_.stop();
      spdlog::error(
          "not stopping, because the data could not be saved; SHUTDOWN NOSAVE stops anyway");
      state_.is_stopping = false;
      keyspace_.set_paused(pause_reason::shutdown, false);
      keyspace_.finish_work();
      clients_.scheduler.on_disk_progress();
      if (on_failure)
        on_failure(closed.error());
    });
  };
  // Posted, so that the replies of the running batch are sent first.
  loop_.post([this, close = std::move(close)]() mutable {
    keyspace_.set_paused(pause_reason::shutdown, true);
    replication_.prepare_shutdown(std::move(close));
  });
}

void server::stop_on_signals() {
  await_signal(*this, std::make_shared<boost::asio::signal_set>(loop_.io(), SIGINT, SIGTERM));
}

void server::catch_up() {
  std::promise<void> done;
  loop_.post([&] {
    keyspace_.catch_up();
    done.set_value();
  });
  done.get_future().wait();
}

} // namespace troupe
