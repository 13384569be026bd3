#pragma once

#include "actors/runtime/reentrancy_guard.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>

namespace boost::asio {
class io_context;
}

namespace caf {
class actor_system;
class execution_unit;
} // namespace caf

namespace troupe {

/// Replaces a loop's timers and outgoing connections, so that it can run in simulated time.
class loop_simulator {
public:
  virtual ~loop_simulator() = default;

  virtual void call_after(std::chrono::microseconds delay, task callback) = 0;
  /// Returns a connected stream socket, which the caller closes.
  virtual int connect(std::string_view host, std::uint16_t port) = 0;
};

/// One thread's work: a CAF execution unit over an Asio loop.
class event_loop {
public:
  explicit event_loop(caf::actor_system& system, loop_simulator* simulator = nullptr);
  ~event_loop();

  boost::asio::io_context& io() const;
  caf::execution_unit& unit() const;
  caf::actor_system& get_actor_system() const;
  /// Null outside a simulation.
  loop_simulator* get_simulator() const { return simulator_; }

  /// Runs on the calling thread until `stop`.
  void run();

  // Any thread may call these three.
  void post(task work);
  /// For work on sockets and the log, which `guard` does not defer.
  void post_io_task(task work);
  void stop();
  bool is_stopped() const { return stopped_; }

  /// Lets a long command run the I/O tasks that are ready. `guard` is then active until
  /// `end_polling`.
  void poll_io_tasks();
  void end_polling();
  /// Timer and socket callbacks that use the data must go through it, as `post` does.
  reentrancy_guard& guard() { return guard_; }

private:
  class executor;
  std::unique_ptr<executor> executor_;
  loop_simulator* simulator_;
  reentrancy_guard guard_;
  std::atomic<bool> stopped_{false};
};

} // namespace troupe
