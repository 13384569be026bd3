#include "broker/failover/busy_notifier.hpp"

#include "broker/replication/stall_detector.hpp"

#include <pthread.h>

namespace troupe {

namespace {

constexpr std::chrono::milliseconds busy_check_interval{200};
/// The CPU time per interval above which a thread counts as busy rather than hung.
constexpr std::chrono::milliseconds min_busy_cpu_time{2};

std::chrono::nanoseconds read_cpu_clock(clockid_t id) {
  timespec time{};
  ::clock_gettime(id, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

} // namespace

busy_notifier::busy_notifier(caf::actor_system& system, const clock& time)
    : clock_(time), progress_time_(time.now()), loop_(system) {
  ::pthread_getcpuclockid(::pthread_self(), &watched_cpu_clock_);
  thread_ = std::jthread{[this] {
    tick();
    loop_.run();
    links_.clear();
  }};
}

busy_notifier::~busy_notifier() {
  loop_.stop();
}

void busy_notifier::set_notice(std::shared_ptr<const notice> next) {
  const std::scoped_lock lock{mutex_};
  notice_ = std::move(next);
}

void busy_notifier::tick() {
  const instant now = clock_.now();
  timers_.set(ticker_, now + busy_check_interval);
  const auto cpu_time = read_cpu_clock(watched_cpu_clock_);
  const bool is_working = cpu_time - std::exchange(last_cpu_time_, cpu_time) >= min_busy_cpu_time;
  const auto stall = now - progress_time_.load();
  const auto current = [this] {
    const std::scoped_lock lock{mutex_};
    return notice_;
  }();
  if (!current || stall < stall_detector::max_interval ||
      stall > std::chrono::seconds{current->settings.link_timeout_seconds})
    return links_.clear();
  if (!is_working)
    return;
  if (links_.empty())
    for (const node_address& address : current->recipients)
      links_.emplace_back(loop_, clock_, current->settings, address);
  for (peer_link& link : links_)
    if (link.is_idle())
      link.send(current->command, [](const std::expected<void, error>&) {});
}

} // namespace troupe
