#pragma once

#include "store/jobs/cron_runner.hpp"
#include "store/jobs/job_control.hpp"
#include "store/jobs/job_delivery.hpp"
#include "store/jobs/job_dependencies.hpp"
#include "store/jobs/job_enqueuer.hpp"
#include "store/jobs/job_timers.hpp"
#include "store/jobs/queue_lifecycle.hpp"

namespace troupe {

/// How long timed work is deferred while the disk has no space for its log records.
constexpr std::chrono::seconds job_disk_retry_interval{1};

/// The entry point to the job rules for one invocation (a command or a timer callback). The objects
/// that it returns share its step budget and must not outlive it. A call that fails changes
/// nothing.
class job_rules {
public:
  job_rules(store_context& context, job_observer& observer) : transitions_(context, observer) {}

  job_enqueuer enqueuer() { return job_enqueuer{transitions_}; }
  job_delivery delivery() { return job_delivery{transitions_}; }
  job_control control() { return job_control{transitions_}; }
  job_dependencies dependencies() { return job_dependencies{transitions_}; }
  job_timers timers() { return job_timers{transitions_}; }
  cron_runner cron() { return cron_runner{transitions_}; }
  queue_lifecycle lifecycle() { return queue_lifecycle{transitions_}; }

private:
  job_transitions transitions_;
};

} // namespace troupe
