#include "bench/load/load_connection.hpp"
#include "bench/load/loads.hpp"
#include "bench/load/request_batch.hpp"

namespace troupe {
namespace {

class handoff_load final : public load {
public:
  handoff_load(const load_options& options, key_generator& keys)
      : keys_(&keys), worker_(options.port, wire_protocol::resp, {"*2"}),
        producer_(options.port, wire_protocol::resp, {"+PONG", ":1"}),
        push_(encode_resp_request("LPUSH hand-over {value}", options.value_bytes),
              options.value_bytes, 1) {}

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    while (load_clock::now() < deadline) {
      block_worker();
      const auto start = load_clock::now();
      producer_.send(push_.generate(*keys_, 1));
      worker_.wait_for_replies(1);
      stats.latencies.add(load_clock::now() - start);
      producer_.wait_for_replies(1);
      ++stats.operations;
    }
    return stats;
  }

private:
  /// BRPOP reaches the server before PING, so the worker is blocked once PONG arrives.
  void block_worker() {
    worker_.send(pop_);
    producer_.send(ping_);
    producer_.wait_for_replies(1);
  }

  key_generator* keys_;
  load_connection worker_;
  load_connection producer_;
  request_batch push_;
  std::string pop_ = encode_resp_request("BRPOP hand-over 0", 0);
  std::string ping_ = encode_resp_request("PING", 0);
};

} // namespace

std::unique_ptr<load> make_handoff_load(const load_options& options, key_generator& keys) {
  return std::make_unique<handoff_load>(options, keys);
}

} // namespace troupe
