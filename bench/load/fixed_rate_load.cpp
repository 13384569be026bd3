#include "bench/load/command_cycle.hpp"
#include "bench/load/load_connection.hpp"

#include <deque>

namespace troupe {
namespace {

class fixed_rate_load final : public load {
public:
  fixed_rate_load(const load_options& options, key_generator& keys, const command_cycle& cycle)
      : keys_(&keys), step_count_(cycle.replies.size()),
        batch_(cycle.requests, options.value_bytes, 1),
        interval_(std::chrono::nanoseconds{std::chrono::seconds{1}} / options.rate) {
    for (std::size_t index = 0; index < options.connections; ++index) {
      clients_.push_back({load_connection(options.port, options.protocol, cycle.replies)});
      clients_.back().connection.add_to_poller(poller_, index);
    }
  }

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    for (auto scheduled_at = load_clock::now(); scheduled_at < deadline;
         scheduled_at += interval_) {
      do
        receive_replies(poller_.poll_nonblocking(), stats);
      while (load_clock::now() < scheduled_at);
      fixed_rate_client& client = clients_[sent_count_++ % clients_.size()];
      client.pending_reply_count += step_count_;
      client.scheduled_times.push_back(scheduled_at);
      client.connection.send(batch_.generate(*keys_, 1));
    }
    while (completed_count_ < sent_count_)
      receive_replies(wait_until_readable(poller_), stats);
    return stats;
  }

private:
  struct fixed_rate_client {
    load_connection connection;
    std::size_t pending_reply_count = 0;
    std::deque<load_clock::time_point> scheduled_times; // One per pending cycle.
  };

  void receive_replies(std::span<const epoll_event> events, load_stats& stats) {
    for (const auto& event : events) {
      fixed_rate_client& client = clients_[event.data.u64];
      client.connection.receive(client.pending_reply_count);
      for (;
           client.scheduled_times.size() * step_count_ >= client.pending_reply_count + step_count_;
           ++completed_count_) {
        stats.latencies.add(load_clock::now() - client.scheduled_times.front());
        stats.operations += step_count_;
        client.scheduled_times.pop_front();
      }
    }
  }

  key_generator* keys_;
  std::size_t step_count_;
  request_batch batch_;
  load_clock::duration interval_;
  poller poller_;
  std::vector<fixed_rate_client> clients_;
  std::size_t sent_count_ = 0;
  std::size_t completed_count_ = 0;
};

} // namespace

std::unique_ptr<load> make_fixed_rate_load(const load_options& options, key_generator& keys) {
  return std::make_unique<fixed_rate_load>(options, keys, command_cycle{options});
}

} // namespace troupe
