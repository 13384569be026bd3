#include "troupe/job.hpp"

#include "stop_reason.hpp"

#include <condition_variable>
#include <mutex>

namespace troupe::sdk {

bool job::sleep_for(std::chrono::milliseconds duration) const {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop_token(), duration, [] { return false; });
  return !stop_requested();
}

void job::throw_if_stop_requested() const {
  if (stop_requested())
    throw attempt_failure{detail::format_stop_reason(*this)};
}

} // namespace troupe::sdk
