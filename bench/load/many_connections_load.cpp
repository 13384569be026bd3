#include "bench/load/load_connection.hpp"
#include "bench/load/loads.hpp"
#include "bench/load/request_batch.hpp"

namespace troupe {
namespace {

class many_connections_load final : public load {
public:
  many_connections_load(const load_options& options, key_generator& keys)
      : keys_(&keys), depth_(options.depth), producer_(options.port, wire_protocol::resp, {":"}),
        pushes_(encode_resp_request("LPUSH queue {value}", options.value_bytes),
                options.value_bytes, depth_) {
    for (std::size_t index = 0; index < options.connections; ++index) {
      workers_.emplace_back(options.port, wire_protocol::resp, std::vector<std::string>{"*2"});
      workers_.back().add_to_poller(poller_, index);
      workers_.back().send(pop_);
    }
  }

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    for (auto start = load_clock::now(); start < deadline; start = load_clock::now()) {
      producer_.send(pushes_.generate(*keys_, depth_));
      for (std::size_t remaining = depth_; remaining > 0;) {
        for (const auto& event : wait_until_readable(poller_)) {
          workers_[event.data.u64].wait_for_replies(1);
          workers_[event.data.u64].send(pop_);
          --remaining;
        }
      }
      producer_.wait_for_replies(depth_);
      stats.latencies.add(load_clock::now() - start);
      stats.operations += depth_;
    }
    return stats;
  }

private:
  key_generator* keys_;
  std::size_t depth_;
  load_connection producer_;
  request_batch pushes_;
  std::string pop_ = encode_resp_request("BRPOP queue 0", 0);
  poller poller_;
  std::vector<load_connection> workers_;
};

} // namespace

std::unique_ptr<load> make_many_connections_load(const load_options& options, key_generator& keys) {
  return std::make_unique<many_connections_load>(options, keys);
}

} // namespace troupe
