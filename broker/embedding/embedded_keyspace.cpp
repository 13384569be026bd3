#include "broker/embedding/embedded_keyspace.hpp"

#include "broker/app/server.hpp"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <future>
#include <random>

namespace troupe {

namespace {

void throw_on_error(const std::expected<void, error>& result) {
  if (!result)
    throw std::runtime_error{result.error().message()};
}

} // namespace

struct embedded_keyspace::state {
  /// The whole life of the server is on one thread, whose memory it counts.
  void serve(caf::actor_system& system, options config, bool with_sockets) {
    if (!config.etcd.empty()) // The leader lease would not apply to its actors.
      throw std::runtime_error{"an embedded keyspace cannot be a member of a group"};
    const system_clock time;
    std::random_device entropy;
    server broker{std::move(config), time, std::uniform_int_distribution<std::uint64_t>{}(entropy),
                  nullptr, &system};
    throw_on_error(with_sockets ? broker.listen() : broker.open_data());
    // If loading fails, this is destroyed uncalled, which breaks the promise.
    broker.when_loaded([&, ready = std::move(loaded)]() mutable {
      directory = broker.get_services().keyspace.actors().handle();
      running = &broker;
      ready.set_value();
    });
    const std::expected<void, error> result = broker.run();
    const std::scoped_lock lock{guard};
    running = nullptr;
    throw_on_error(result);
  }

  std::promise<void> loaded;
  caf::actor directory;
  std::mutex guard;
  server* running = nullptr;
  std::future<void> ended;
};

embedded_keyspace::embedded_keyspace(caf::actor_system& system,
                                     const std::vector<setting>& settings)
    : state_(std::make_unique<state>()) {
  options config;
  config.log_level = "warning";
  config.port = 0;
  bool with_sockets = false;
  for (const auto& [name, value] : settings) {
    throw_on_error(set_option(config, name, value));
    with_sockets |= equals_ignore_case(name, "PORT") || equals_ignore_case(name, "UNIXSOCKET");
  }
  std::future<void> ready = state_->loaded.get_future();
  state_->ended = std::async(std::launch::async, [&, with_sockets] {
    const absl::Cleanup notify_constructor = [this] { state_->loaded = {}; };
    state_->serve(system, std::move(config), with_sockets);
  });
  ready.wait();
  if (!state_->directory) {
    state_->ended.get();
    throw std::runtime_error{"the keyspace was shut down while it was loading"};
  }
}

embedded_keyspace::~embedded_keyspace() {
  try {
    close();
  } catch (const std::exception& thrown) {
    spdlog::error("the keyspace had stopped: {}", thrown.what());
  }
}

const caf::actor& embedded_keyspace::directory() const {
  return state_->directory;
}

void embedded_keyspace::close() {
  if (const std::scoped_lock lock{state_->guard}; state_->running != nullptr)
    state_->running->stop();
  if (state_->ended.valid())
    state_->ended.get();
}

} // namespace troupe
