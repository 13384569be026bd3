#pragma once

#include "bench/load/job_protocol.hpp"
#include "bench/load/load_connection.hpp"

namespace troupe {

/// A producer and worker connection. One batch is in flight at a time: adds, a take, or the
/// acknowledgements of the last take.
class job_connection {
public:
  enum class stage : std::uint8_t { setup, add, take, acknowledge };

  /// Connects and creates the queue if it does not exist.
  job_connection(const load_options& options, std::size_t connection_index)
      : socket_(connect_to(options.port)), protocol_(make_job_protocol(options, connection_index)),
        requests_(protocol_->make_requests()), depth_(options.depth) {
    for (const auto& request : requests_.setup) {
      send_request(stage::setup, request, 1);
      wait_for_replies();
    }
  }

  void add_to_poller(poller& sockets, std::size_t tag) const { sockets.add(socket_, tag); }
  [[nodiscard]] const std::string& add_request() const { return requests_.add; }
  [[nodiscard]] stage current_stage() const { return stage_; }

  void add(std::string_view batch) { send_request(stage::add, batch, depth_); }
  void acknowledge() { send_request(stage::acknowledge, acks_, depth_); }
  void take() {
    acks_ = requests_.acks_header;
    send_request(stage::take, requests_.take, depth_);
  }

  /// Reads from the socket once. Returns true if the last pending reply was received.
  bool receive() {
    const bool was_pending = pending_reply_count_ > 0;
    input_ += receive_or_throw(socket_);
    reply_cursor reply(input_);
    std::size_t unread = input_.size();
    while (unread > 0 && read_reply(reply))
      unread = reply.rest().size();
    input_.erase(0, input_.size() - unread);
    return was_pending && pending_reply_count_ == 0;
  }

  void wait_for_replies() {
    while (pending_reply_count_ > 0)
      receive();
  }

private:
  void send_request(stage next_stage, std::string_view request, std::size_t reply_count) {
    stage_ = next_stage;
    pending_reply_count_ = reply_count + (has_barrier() ? 1 : 0);
    has_barrier() ? send_all(socket_, std::string{request} + requests_.barrier)
                  : send_all(socket_, request);
  }

  [[nodiscard]] bool has_barrier() const {
    return stage_ != stage::setup && !requests_.barrier.empty();
  }

  /// Returns false, and changes no state, if the reply is incomplete.
  bool read_reply(reply_cursor& reply) {
    const auto acks_size = acks_.size();
    const auto completed_count = read_stage_reply(reply);
    if (reply.is_incomplete()) {
      acks_.resize(acks_size);
      return false;
    }
    subtract_replies(completed_count, pending_reply_count_);
    return true;
  }

  std::size_t read_stage_reply(reply_cursor& reply) {
    if (has_barrier() && pending_reply_count_ == 1) {
      for (const char* line : {"*2", ":1", ":1"})
        reply.expect_line(line);
      return 1;
    }
    if (stage_ == stage::setup)
      return protocol_->read_setup_reply(reply);
    if (stage_ == stage::add)
      return protocol_->read_add_reply(reply);
    if (stage_ == stage::take)
      return protocol_->read_take_reply(reply, acks_);
    return protocol_->read_ack_reply(reply);
  }

  file_descriptor socket_;
  std::unique_ptr<job_protocol> protocol_;
  job_protocol::requests requests_;
  std::size_t depth_;
  stage stage_ = stage::setup;
  std::size_t pending_reply_count_ = 0;
  std::string input_;
  std::string acks_;
};

} // namespace troupe
