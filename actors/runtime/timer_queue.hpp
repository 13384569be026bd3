#pragma once

#include "actors/runtime/event_loop.hpp"
#include "store/base/clock.hpp"

#include <boost/intrusive/set.hpp>

namespace troupe {

/// A scheduled event. It is removed from its queue when it fires or is destroyed.
class timer_entry : public boost::intrusive::set_base_hook<
                        boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                        boost::intrusive::optimize_size<true>> {
public:
  timer_entry() = default;
  timer_entry(const timer_entry&) = delete;
  timer_entry& operator=(const timer_entry&) = delete;
  virtual ~timer_entry() = default;

  /// `instant::max()` if it is not set.
  instant due() const { return is_linked() ? due_ : instant::max(); }

  friend bool operator<(const timer_entry& a, const timer_entry& b) { return a.due_ < b.due_; }

private:
  friend class timer_queue;

  virtual void on_expired() = 0;

  instant due_;
};

/// A timer that calls a function.
class callback_timer final : public timer_entry {
public:
  explicit callback_timer(task action) : action_(std::move(action)) {}

private:
  void on_expired() override { action_(); }

  task action_;
};

/// All timers of one loop, behind one Asio timer. Nothing polls: with none set, the loop sleeps.
class timer_queue {
public:
  timer_queue(event_loop& loop, const clock& time);
  ~timer_queue();

  /// Sets or moves a timer; `instant::max()` cancels it.
  void set(timer_entry& event, instant time);

  /// Runs a bounded number of expired timers, and returns whether more have expired.
  bool run_expired_timers();
  /// Lets clients run before further timers, after a callback that did much work.
  void yield() { yielded_ = true; }

private:
  struct timer;

  void arm_timer(instant time);
  void wake();

  event_loop& loop_;
  const clock& clock_;
  boost::intrusive::multiset<timer_entry, boost::intrusive::constant_time_size<false>> pending_;
  std::unique_ptr<timer> timer_;
  bool yielded_ = false;
  instant armed_deadline_ = instant::max();
};

} // namespace troupe
