#include "troupe/worker.hpp"

#include "argument_checks.hpp"
#include "router.hpp"
#include "worker_impl.hpp"

namespace troupe::sdk {

worker::worker(const client& connection, std::vector<std::string> queues, worker_options options,
               handler job_handler) {
  connection.router_->check_not_inherited();
  if (queues.empty())
    throw std::invalid_argument{"queues must not be empty"};
  detail::check_minimum("concurrency", options.concurrency, 1);
  detail::check_timeout("grace", options.grace);
  detail::check_timeout("stuck_after", options.stuck_after);
  impl_ = std::make_shared<detail::worker_impl>(connection.router_, std::move(queues),
                                                std::move(options), std::move(job_handler));
}

worker::~worker() {
  impl_->close();
}

void worker::run() {
  impl_->run();
}

void worker::stop() {
  impl_->stop();
}

std::vector<stuck_job> worker::get_stuck_jobs() const {
  return impl_->get_stuck_jobs();
}

} // namespace troupe::sdk
