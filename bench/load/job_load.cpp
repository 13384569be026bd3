#include "bench/load/job_connection.hpp"
#include "bench/load/request_batch.hpp"

namespace troupe {
namespace {

/// Every client adds a batch before it takes one, so a take always finds a full batch.
class job_load final : public load {
public:
  job_load(const load_options& options, key_generator& keys) : keys_(&keys), depth_(options.depth) {
    clients_.reserve(options.connections);
    for (std::size_t index = 0; index < options.connections; ++index) {
      job_connection connection(options, index);
      connection.add_to_poller(poller_, index);
      request_batch adds(connection.add_request(), options.value_bytes, depth_);
      clients_.push_back({std::move(connection), std::move(adds)});
    }
  }

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    for (auto& client : clients_)
      start_batch(client);
    for (auto active_client_count = clients_.size(); active_client_count > 0;) {
      for (const auto& event : wait_until_readable(poller_)) {
        auto& client = clients_[event.data.u64];
        if (!advance_batch(client.connection))
          continue;
        const auto now = load_clock::now();
        stats.latencies.add(now - client.started_at);
        stats.operations += depth_;
        if (now < deadline)
          start_batch(client);
        else
          --active_client_count;
      }
    }
    return stats;
  }

private:
  struct job_client {
    job_connection connection;
    request_batch adds;
    load_clock::time_point started_at;
  };

  void start_batch(job_client& client) {
    client.started_at = load_clock::now();
    client.connection.add(client.adds.generate(*keys_, depth_));
  }

  /// Receives replies and sends the next request. Returns true once a batch is acknowledged.
  static bool advance_batch(job_connection& connection) {
    const auto stage = connection.current_stage();
    if (!connection.receive())
      return false;
    if (stage == job_connection::stage::add)
      connection.take();
    else if (stage == job_connection::stage::take)
      connection.acknowledge();
    return stage == job_connection::stage::acknowledge;
  }

  key_generator* keys_;
  std::size_t depth_;
  poller poller_;
  std::vector<job_client> clients_;
};

} // namespace

std::unique_ptr<load> make_job_load(const load_options& options, key_generator& keys) {
  return std::make_unique<job_load>(options, keys);
}

} // namespace troupe
