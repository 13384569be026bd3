#include "actors/runtime/event_loop.hpp"

#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <caf/execution_unit.hpp>
#include <caf/intrusive_ptr.hpp>
#include <caf/resumable.hpp>

namespace troupe {

class event_loop::executor final : public caf::execution_unit {
public:
  using execution_unit::execution_unit;

  /// Takes over one reference to `job`, as CAF's own schedulers do.
  void exec_later(caf::resumable* job) override {
    boost::asio::post(io, [this, owned = caf::intrusive_ptr<caf::resumable>{job, false}]() mutable {
      if (owned->resume(this, 1) == caf::resumable::resume_later)
        exec_later(owned.detach());
    });
  }

  // Other threads only post to it, so its sockets need no locks.
  boost::asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
};

event_loop::event_loop(caf::actor_system& system, loop_simulator* simulator)
    : executor_(std::make_unique<executor>(&system)), simulator_(simulator) {}

event_loop::~event_loop() = default;

boost::asio::io_context& event_loop::io() const {
  return executor_->io;
}

caf::execution_unit& event_loop::unit() const {
  return *executor_;
}

caf::actor_system& event_loop::get_actor_system() const {
  return executor_->system();
}

void event_loop::run() {
  const auto work_guard = boost::asio::make_work_guard(io());
  io().run();
}

void event_loop::post(task work) {
  boost::asio::post(
      io(), [this, work = std::move(work)]() mutable { guard_.run_or_defer(std::move(work)); });
}

void event_loop::post_io_task(task work) {
  boost::asio::post(io(), std::move(work));
}

void event_loop::stop() {
  stopped_ = true;
  io().stop();
}

void event_loop::poll_io_tasks() {
  constexpr int max_tasks = 256;
  guard_.is_active_ = true;
  for (int done = 0; done < max_tasks && io().poll_one() > 0; ++done) {
  }
  // Asio counts the work that a handler posts only once it returns, so it may stop spuriously.
  if (io().stopped() && !stopped_) {
    io().restart();
    if (stopped_)
      io().stop();
  }
}

void event_loop::end_polling() {
  if (!std::exchange(guard_.is_active_, false))
    return;
  post_io_task([this] {
    while (!guard_.deferred_.empty() && !guard_.is_active_ && !stopped_) {
      task next = std::move(guard_.deferred_.front());
      guard_.deferred_.pop_front();
      next();
    }
  });
}

} // namespace troupe
