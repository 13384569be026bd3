#pragma once

#include "support/test_client.hpp"

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>

namespace troupe {

class disk;
class server;

/// The real server on a thread of this process, with a free loopback port and a manual clock. DEBUG
/// is enabled and the log is disabled. TROUPE_TEST_PASSIVATE, TROUPE_TEST_IO_THREADS and
/// TROUPE_TEST_APPENDONLY set those options unless the test does.
///
///   test_server server{{"requirepass", "secret"}, {"databases", "2"}};
class test_server {
public:
  using setting = std::pair<std::string_view, std::string_view>;

  test_server() : test_server(std::initializer_list<setting>{}) {}
  /// `injected_disk`, if not null, replaces the data directory.
  test_server(std::initializer_list<setting> settings,
              std::shared_ptr<disk> injected_disk = nullptr);
  ~test_server();

  std::uint16_t port() const;
  test_client connect() const { return test_client{port()}; }

  /// Restarts the server on the same data directory, with a new port.
  void restart(std::chrono::microseconds downtime = {},
               std::chrono::microseconds wall_clock_step = {});

  /// Waits for the server to stop by itself, and returns the error that stopped it.
  std::string wait_for_failure();

  /// Advances the clock, and returns after all expired timers have run.
  void advance(std::chrono::microseconds duration);

  /// Like `advance`, but steps only the wall clock, forward or back.
  void step_wall_clock(std::chrono::microseconds step);

  /// The wall clock, in Unix milliseconds. It starts on a whole second.
  std::int64_t now_ms() const;

  /// Waits until exactly `count` clients are blocked, polling on a separate connection.
  void wait_until_blocked(int count) const;

  /// The server itself, for tests that reach actors by their handles.
  server& get_server();

private:
  struct state;
  std::unique_ptr<state> state_;
};

} // namespace troupe
