#include "broker/session/busy_script_poller.hpp"

#include <thread>

namespace troupe {

void busy_script_poller::poll_once(bool syncs_log) {
  if (loop_.is_stopped())
    return;
  store_context& context = keyspace_.context();
  const store_time now = context.now;
  const shared_bytes* arguments_block = std::exchange(context.arguments_block, nullptr);
  loop_.poll_io_tasks();
  for (io_thread& io : io_threads_)
    io.inbound.run_arrived();
  clients_.scheduler.run_scheduled();
  keyspace_.get_persistence()->flush_complete_records(syncs_log);
  context.now = now;
  context.arguments_block = arguments_block;
}

void busy_script_poller::stop_server() {
  constexpr std::chrono::seconds sync_timeout{10};
  const auto deadline = std::chrono::steady_clock::now() + sync_timeout;
  while (!loop_.is_stopped() && !keyspace_.get_persistence()->flush_complete_records(true) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    poll_once(true);
  }
  clients_.drop_all();
  loop_.stop();
}

} // namespace troupe
