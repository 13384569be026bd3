#include "worker_log.hpp"

#include <cstdio>

namespace troupe::sdk::detail {

void worker_log::write_line(std::string line) {
  callbacks_->post([this, line = std::move(line)] {
    if (options_.on_trouble)
      options_.on_trouble(line);
    else
      std::fprintf(stderr, "troupe worker: %s\n", line.c_str());
  });
}

void worker_log::report_attempt(const delivery& job, attempt_outcome outcome, std::string reason) {
  if (job.started_at && reports_attempts())
    callbacks_->post([this, report = job.make_report(outcome, std::move(reason))] {
      options_.on_attempt_end(report);
    });
}

} // namespace troupe::sdk::detail
