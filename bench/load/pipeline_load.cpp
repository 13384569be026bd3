#include "bench/load/command_cycle.hpp"
#include "bench/load/load_connection.hpp"

namespace troupe {
namespace {

class pipeline_load final : public load {
public:
  pipeline_load(const load_options& options, key_generator& keys, const command_cycle& cycle)
      : keys_(&keys), is_fill_(options.fill), step_count_(cycle.replies.size()),
        cycles_per_batch_(options.depth / step_count_),
        batch_(cycle.requests, options.value_bytes, cycles_per_batch_) {
    for (std::size_t index = 0; index < options.connections; ++index) {
      clients_.push_back({load_connection(options.port, options.protocol, cycle.replies)});
      clients_.back().connection.add_to_poller(poller_, index);
    }
    if (is_fill_)
      keys.start_permutation();
  }

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    std::size_t active_client_count = 0;
    for (auto& client : clients_)
      if (send_batch(client, load_clock::now(), stats))
        ++active_client_count;
    while (active_client_count > 0) {
      for (const auto& event : wait_until_readable(poller_)) {
        auto& client = clients_[event.data.u64];
        stats.reply_bytes += client.connection.receive(client.pending_reply_count);
        if (client.pending_reply_count > 0)
          continue;
        const auto now = load_clock::now();
        stats.latencies.add(now - client.sent_at);
        if (now >= deadline || !send_batch(client, now, stats))
          --active_client_count;
      }
    }
    return stats;
  }

private:
  struct pipelined_client {
    load_connection connection;
    std::size_t pending_reply_count = 0;
    load_clock::time_point sent_at;
  };

  /// Returns false if a fill has no keys left.
  bool send_batch(pipelined_client& client, load_clock::time_point now, load_stats& stats) {
    const auto cycle_count =
        is_fill_ ? std::min(cycles_per_batch_, keys_->remaining_key_count()) : cycles_per_batch_;
    client.pending_reply_count = cycle_count * step_count_;
    client.sent_at = now;
    client.connection.send(batch_.generate(*keys_, cycle_count));
    stats.operations += client.pending_reply_count;
    return cycle_count > 0;
  }

  key_generator* keys_;
  bool is_fill_;
  std::size_t step_count_;
  std::size_t cycles_per_batch_;
  request_batch batch_;
  poller poller_;
  std::vector<pipelined_client> clients_;
};

} // namespace

std::unique_ptr<load> make_pipeline_load(const load_options& options, key_generator& keys) {
  return std::make_unique<pipeline_load>(options, keys, command_cycle{options});
}

} // namespace troupe
