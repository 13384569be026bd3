#pragma once

#include "bench/load/loads.hpp"
#include "bench/load/reply_cursor.hpp"

namespace troupe {

/// The requests and replies that add, take and acknowledge a batch of jobs on one kind of server.
///
/// Each `read_` function consumes one reply, throws if it is unexpected, and returns the number of
/// jobs or setup requests that it completes.
class job_protocol {
public:
  struct requests {
    std::vector<std::string> setup; // Create the queue if missing; one reply each.
    std::string add;                // Adds one job; has placeholders.
    std::string take;               // Takes one batch.
    std::string acks_header;
    std::string barrier; // A WAITAOF that follows every batch, if any.
  };

  job_protocol(const job_protocol&) = delete;
  job_protocol& operator=(const job_protocol&) = delete;
  virtual ~job_protocol() = default;

  [[nodiscard]] virtual requests make_requests() const = 0;
  virtual std::size_t read_setup_reply(reply_cursor& reply) const { return read_add_reply(reply); }
  virtual std::size_t read_add_reply(reply_cursor& reply) const = 0;
  /// Appends the acknowledgements of the taken jobs to `acks`.
  virtual std::size_t read_take_reply(reply_cursor& reply, std::string& acks) const = 0;
  virtual std::size_t read_ack_reply(reply_cursor& reply) const = 0;

protected:
  explicit job_protocol(load_options options) : options_(std::move(options)) {}

  [[nodiscard]] const load_options& options() const { return options_; }
  void check_payload(const reply_cursor& reply, std::string_view payload) const {
    reply.check(payload.size() == options_.value_bytes, payload);
  }

private:
  load_options options_;
};

/// Selects the protocol by `options.queue`. `connection_index` must be unique.
std::unique_ptr<job_protocol> make_job_protocol(const load_options& options,
                                                std::size_t connection_index);

} // namespace troupe
