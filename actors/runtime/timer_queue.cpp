#include "actors/runtime/timer_queue.hpp"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

namespace troupe {

namespace {

constexpr int max_timers_per_round = 256;

/// Bounds how late a timer fires after the machine was suspended.
constexpr std::chrono::seconds max_sleep{1};
constexpr std::chrono::microseconds min_sleep{50};

} // namespace

struct timer_queue::timer : boost::asio::steady_timer {
  using boost::asio::steady_timer::steady_timer;
};

timer_queue::timer_queue(event_loop& loop, const clock& time)
    : loop_(loop), clock_(time), timer_(std::make_unique<timer>(loop.io())) {}

timer_queue::~timer_queue() = default;

void timer_queue::set(timer_entry& event, instant time) {
  if (event.due() == time)
    return;
  event.unlink();
  if (time == instant::max())
    return;
  event.due_ = time;
  pending_.insert(event);
  arm_timer(time);
}

bool timer_queue::run_expired_timers() {
  const instant now = clock_.now();
  const auto any_due = [&] { return !pending_.empty() && pending_.begin()->due_ <= now; };
  yielded_ = false;
  for (int fired = 0; fired < max_timers_per_round && !yielded_ && any_due(); ++fired) {
    timer_entry& event = *pending_.begin();
    event.unlink();
    event.on_expired();
  }
  return any_due();
}

void timer_queue::arm_timer(instant time) {
  if (time >= armed_deadline_)
    return;
  const instant now = clock_.now();
  armed_deadline_ = std::min(time, now + max_sleep);
  // Asio arms an overdue timer with an absolute time, which tools that fake the wall clock shift.
  if (armed_deadline_ <= now)
    return loop_.post([this] { wake(); });
  if (loop_simulator* simulator = loop_.get_simulator())
    return simulator->call_after(armed_deadline_ - now, [this, due = armed_deadline_] {
      if (armed_deadline_ == due)
        wake();
    });
  timer_->expires_after(std::max(armed_deadline_ - now, min_sleep));
  timer_->async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled)
      loop_.guard().run_or_defer([this] { wake(); });
  });
}

void timer_queue::wake() {
  run_expired_timers();
  armed_deadline_ = instant::max();
  if (!pending_.empty())
    arm_timer(pending_.begin()->due_);
}

} // namespace troupe
