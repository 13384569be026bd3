#pragma once

#include "clock.hpp"

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace troupe::sdk::detail {

/// The event loop of a client's I/O thread. Other threads may call only `post`.
class event_loop {
public:
  event_loop();
  ~event_loop();

  /// Returns after `stop`.
  void run();
  void stop();
  void post(std::function<void()> task);
  boost::asio::io_context& get_io_context() { return *io_context_; }

private:
  std::unique_ptr<boost::asio::io_context> io_context_;
};

/// A one-shot timer. It must exist until its loop has stopped.
class timer {
public:
  timer(event_loop& loop, std::function<void()> on_expired);
  ~timer();

  /// Replaces any earlier deadline.
  void start(clock::time_point deadline);

private:
  struct impl;

  std::unique_ptr<impl> impl_;
  std::function<void()> on_expired_;
};

} // namespace troupe::sdk::detail
