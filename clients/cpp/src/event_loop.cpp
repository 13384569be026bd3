#include "event_loop.hpp"

#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace troupe::sdk::detail {

event_loop::event_loop() : io_context_(std::make_unique<boost::asio::io_context>(1)) {}

event_loop::~event_loop() = default;

void event_loop::run() {
  const auto work_guard = boost::asio::make_work_guard(*io_context_);
  io_context_->run();
}

void event_loop::stop() {
  io_context_->stop();
}

void event_loop::post(std::function<void()> task) {
  boost::asio::post(*io_context_, std::move(task));
}

struct timer::impl : boost::asio::steady_timer {
  using boost::asio::steady_timer::steady_timer;
};

timer::timer(event_loop& loop, std::function<void()> on_expired)
    : impl_(std::make_unique<impl>(loop.get_io_context())), on_expired_(std::move(on_expired)) {}

timer::~timer() = default;

void timer::start(clock::time_point deadline) {
  impl_->expires_at(deadline);
  impl_->async_wait([this](boost::system::error_code error) {
    if (!error)
      on_expired_();
  });
}

} // namespace troupe::sdk::detail
