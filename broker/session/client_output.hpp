#pragma once

#include "broker/net/connection.hpp"
#include "broker/protocol/reply_writer.hpp"
#include "broker/session/uncommitted_output.hpp"
#include "store/base/clock.hpp"

#include <optional>

namespace troupe {

class client;
struct client_environment;

/// A client's replies and pushes on their way to its socket.
///
/// Invariant: output leaves in order, and none before the log is committed to the
/// `session::awaited_position` that it was written with.
class client_output {
public:
  client_output(client& owner, client_environment& environment, connection& link);

  reply_writer& writer() { return writer_; }
  wire_format format() const { return writer_.format(); }
  /// All output that the socket has not taken.
  std::size_t size() const { return writer_.size() + get_unsent_bytes(); }

  /// Returns the offset at which the reply starts. Until `end_reply`, pushes are deferred.
  std::size_t begin_reply() {
    is_in_reply_ = true;
    return writer_.size();
  }
  void end_reply(std::size_t reply_start) {
    is_in_reply_ = false;
    update_commit_barrier(reply_start);
    if (deferred_pushes_.size() != 0) [[unlikely]]
      writer_.output().append(std::move(deferred_pushes_.output()));
  }
  bool is_in_reply() const { return is_in_reply_; }
  /// The writer for output that answers no running request, and depends on the log to `position`.
  reply_writer& begin_push(log_position position);
  /// Makes the output from offset `start` on wait for the owner's `awaited_position`.
  void update_commit_barrier(std::size_t start) {
    if (awaited_position_ != barrier_position_) [[unlikely]]
      advance_commit_barrier(start);
  }
  /// The log has been replaced, so the awaited positions are meaningless.
  void reset_positions() { awaited_position_ = barrier_position_ = 0; }

  /// Passes the written output to the socket, or keeps it until the log is committed.
  void flush() { send_when_committed(std::move(writer_.output())); }
  /// Sends what the log now allows, and returns whether any output still waits.
  bool release_committed();
  /// Asks for `client::on_drained` once all output is sent.
  void await_drain();

  /// Backpressure: the client's requests wait from when much output is unsent until it is drained.
  void apply_backpressure();
  void end_backpressure() { is_backpressured_ = false; }
  bool is_backpressured() const { return is_backpressured_; }
  /// Drops the client if it exceeds `client-output-buffer-limit`.
  void enforce_limit();

private:
  std::size_t get_unsent_bytes() const { return uncommitted_.size() + link_.unsent_bytes(); }
  void advance_commit_barrier(std::size_t start);
  void send_when_committed(output_buffer output);

  client& owner_;
  client_environment& environment_;
  connection& link_;
  log_position& awaited_position_; // The owner's.
  reply_writer writer_;
  reply_writer deferred_pushes_;
  log_position barrier_position_ = 0; // What the output in `writer_` waits for.
  uncommitted_output uncommitted_;
  std::optional<instant> over_soft_limit_since_;
  bool is_in_reply_ = false;
  bool is_backpressured_ = false;
};

} // namespace troupe
