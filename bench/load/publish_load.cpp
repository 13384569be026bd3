#include "bench/load/load_connection.hpp"
#include "bench/load/loads.hpp"
#include "bench/load/request_batch.hpp"

#include <fmt/core.h>

namespace troupe {
namespace {

/// The protocol-specific requests, with placeholders, and the first lines of their replies.
struct publish_protocol {
  std::string subscribe;
  std::string subscribe_reply;
  std::string publish;
  std::string publish_reply;
  std::string message;
  // Ends each batch and produces its only reply. Empty if every request has a reply.
  std::string barrier;
};

publish_protocol make_publish_protocol(const load_options& options) {
  const bool by_pattern = !options.pattern.empty();
  const auto& topic = by_pattern ? options.pattern : options.channel;
  if (options.protocol == wire_protocol::nats)
    return {.subscribe = fmt::format("SUB {} {{key}}\r\n", topic),
            .subscribe_reply = "PONG",
            .publish =
                fmt::format("PUB {} {}\r\n{{value}}\r\n", options.channel, options.value_bytes),
            .publish_reply = "PONG",
            .message = "MSG",
            .barrier = "PING\r\n"};
  return {.subscribe = encode_resp_request((by_pattern ? "PSUBSCRIBE " : "SUBSCRIBE ") + topic, 0),
          .subscribe_reply = "*3",
          .publish =
              encode_resp_request("PUBLISH " + options.channel + " {value}", options.value_bytes),
          .publish_reply = fmt::format(":{}", options.connections),
          .message = by_pattern ? "*4" : "*3"};
}

class publish_load final : public load {
public:
  publish_load(const load_options& options, key_generator& keys)
      : keys_(&keys), depth_(options.depth), protocol_(make_publish_protocol(options)),
        batch_(protocol_.publish, options.value_bytes, depth_),
        publisher_(options.port, options.protocol, {protocol_.publish_reply}) {
    for (std::size_t index = 0; index < options.connections; ++index) {
      subscribers_.push_back(subscribe_to_each_key(options));
      subscribers_.back().add_to_poller(poller_, index);
    }
  }

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    for (auto start = load_clock::now(); start < deadline; start = load_clock::now()) {
      send_and_wait(publisher_, batch_, depth_);
      for (auto deliveries = depth_ * subscribers_.size(); deliveries > 0;)
        for (const auto& event : wait_until_readable(poller_))
          subscribers_[event.data.u64].receive(deliveries);
      stats.latencies.add(load_clock::now() - start);
      stats.operations += depth_;
    }
    return stats;
  }

private:
  load_connection subscribe_to_each_key(const load_options& options) {
    load_connection subscriber(options.port, options.protocol, {protocol_.subscribe_reply});
    request_batch subscriptions(protocol_.subscribe, 0, depth_);
    keys_->start_permutation();
    while (keys_->remaining_key_count() > 0)
      send_and_wait(subscriber, subscriptions, std::min(depth_, keys_->remaining_key_count()));
    subscriber.set_expected_replies({protocol_.message});
    return subscriber;
  }

  /// Sends `count` requests in one write, and waits until the server has run them.
  void send_and_wait(load_connection& connection, request_batch& requests, std::size_t count) {
    outgoing_.assign(requests.generate(*keys_, count)).append(protocol_.barrier);
    connection.send(outgoing_);
    connection.wait_for_replies(protocol_.barrier.empty() ? count : 1);
  }

  key_generator* keys_;
  std::size_t depth_;
  publish_protocol protocol_;
  request_batch batch_;
  load_connection publisher_;
  std::vector<load_connection> subscribers_;
  poller poller_;
  std::string outgoing_;
};

} // namespace

std::unique_ptr<load> make_publish_load(const load_options& options, key_generator& keys) {
  return std::make_unique<publish_load>(options, keys);
}

} // namespace troupe
