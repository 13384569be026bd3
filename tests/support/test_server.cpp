#include "support/test_server.hpp"

#include "broker/app/server.hpp"
#include "broker/config/options.hpp"
#include "support/manual_clock.hpp"
#include "support/temporary_directory.hpp"
#include "support/test_settings.hpp"

#include <atomic>
#include <future>
#include <stdexcept>

namespace troupe {
namespace {

void throw_on_error(const std::expected<void, error>& result) {
  if (!result)
    throw std::runtime_error(std::string{result.error().message()});
}

options make_test_options(const temporary_directory& directory,
                          std::initializer_list<test_server::setting> settings) {
  options result;
  const auto set = [&](std::string_view name, std::string_view value) {
    throw_on_error(set_option(result, name, value));
  };
  set("port", "0");
  set("loglevel", "warning");
  set("dir", directory.path().string());
  set("appendonly", get_env_or("TROUPE_TEST_APPENDONLY", "no"));
  set("enable-debug-command", "yes");
  set("passivate", get_env_or("TROUPE_TEST_PASSIVATE", "yes"));
  set("io-threads", get_env_or("TROUPE_TEST_IO_THREADS", "1"));
  for (const auto& [name, value] : settings)
    set(name, value);
  return result;
}

} // namespace

struct test_server::state {
  explicit state(std::initializer_list<setting> settings)
      : server_options{make_test_options(directory, settings)} {}

  void start() {
    broker.emplace(server_options, time, get_test_seed() + ++start_count, injected_disk);
    is_ready = false;
    broker->on_ready = [this] { is_ready = true; };
    // Loading starts in `listen` and its memory is accounted per thread, so `listen` and `run`
    // share a thread.
    std::promise<std::expected<void, error>> listen_promise;
    auto listen_result = listen_promise.get_future();
    auto run_result = std::async(
        std::launch::async, [this, listen_promise = std::move(listen_promise)]() mutable {
          std::expected<void, error> result = broker->listen();
          const bool is_listening = bool{result};
          listen_promise.set_value(std::move(result));
          return is_listening ? broker->run() : std::expected<void, error>{};
        });
    throw_on_error(listen_result.get());
    running = std::move(run_result);
    // A test that injects a disk may be blocking the load.
    while (!injected_disk && !is_ready &&
           running.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
    }
  }
  void stop() {
    broker->stop();
    throw_on_error(running.get());
    broker.reset();
  }

  temporary_directory directory;
  options server_options;
  manual_clock time;
  std::shared_ptr<disk> injected_disk;
  std::optional<server> broker;
  /// Shared by all servers: two with the same seed would generate identical term ids.
  static inline std::atomic<std::uint64_t> start_count = 0;
  std::atomic<bool> is_ready = false;
  std::string password;
  std::future<std::expected<void, error>> running;
};

test_server::test_server(std::initializer_list<setting> settings,
                         std::shared_ptr<disk> injected_disk)
    : state_{std::make_unique<state>(settings)} {
  for (const auto& [name, value] : settings)
    if (name == "requirepass")
      state_->password = value;
  state_->injected_disk = std::move(injected_disk);
  state_->start();
}

test_server::~test_server() {
  if (state_->running.valid())
    state_->stop();
}

void test_server::restart(std::chrono::microseconds downtime,
                          std::chrono::microseconds wall_clock_step) {
  state_->stop();
  state_->time.advance(downtime);
  state_->time.step_wall_clock(wall_clock_step);
  state_->start();
}

std::string test_server::wait_for_failure() {
  if (state_->running.wait_for(test_timeout) != std::future_status::ready)
    throw std::runtime_error("the server has not stopped");
  const std::expected<void, error> result = state_->running.get();
  return result ? "" : result.error().message();
}

std::uint16_t test_server::port() const {
  return state_->broker->port();
}

void test_server::advance(std::chrono::microseconds duration) {
  state_->time.advance(duration);
  get_server().catch_up();
}

void test_server::step_wall_clock(std::chrono::microseconds step) {
  state_->time.step_wall_clock(step);
  get_server().catch_up();
}

std::int64_t test_server::now_ms() const {
  return state_->time.get_wall_time().time_since_epoch() / std::chrono::milliseconds{1};
}

void test_server::wait_until_blocked(int count) const {
  auto observer = connect();
  if (!state_->password.empty())
    observer({"AUTH", state_->password});
  const auto expected = std::to_string(count);
  wait_until(expected + " blocked clients",
             [&] { return observer.get_info("blocked_clients") == expected; });
}

server& test_server::get_server() {
  return *state_->broker;
}

} // namespace troupe
