#include "stop_signals.hpp"

#include <atomic>
#include <csignal>
#include <mutex>

namespace troupe::sdk::detail {
namespace {

std::atomic<unsigned> total_signal_count{0};
std::mutex signal_action_mutex;
unsigned signal_listener_count = 0;
struct sigaction previous_sigterm_action;
struct sigaction previous_sigint_action;

} // namespace

stop_signals::stop_signals() : initial_signal_count_(total_signal_count) {
  const std::lock_guard lock{signal_action_mutex};
  if (signal_listener_count++ > 0)
    return;
  struct sigaction action{};
  action.sa_handler = [](int) { ++total_signal_count; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGTERM, &action, &previous_sigterm_action);
  ::sigaction(SIGINT, &action, &previous_sigint_action);
}

stop_signals::~stop_signals() {
  const std::lock_guard lock{signal_action_mutex};
  if (--signal_listener_count > 0)
    return;
  ::sigaction(SIGTERM, &previous_sigterm_action, nullptr);
  ::sigaction(SIGINT, &previous_sigint_action, nullptr);
}

unsigned stop_signals::get_signal_count() const {
  return total_signal_count - initial_signal_count_;
}

} // namespace troupe::sdk::detail
