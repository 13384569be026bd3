#pragma once

#include "broker/replication/frames.hpp"
#include "broker/session/admission_pipeline.hpp"

namespace troupe {

/// Decides a server's role in place of an operator. `replica_group` implements it.
class role_controller : public role_check {
public:
  /// Called when the data is loaded, before anything changes it.
  virtual std::expected<void, error> on_loaded() = 0;
  virtual void tick() = 0;
  /// Called when the log's written, synced or committed position advances.
  virtual void on_progress() = 0;
  /// Fails if this node does not lead the epoch that `replica` expects.
  virtual std::expected<void, error> check_replica(const membership& replica) = 0;
  virtual void on_link(const node_id& replica) = 0;
  virtual void on_ack(const node_id& replica, const acknowledgement& ack) = 0;

  virtual bool is_leader() const = 0;
  /// Starts a leadership transfer to `to`, or to the best replica.
  virtual std::expected<void, error> transfer_leadership(const std::optional<node_address>& to,
                                                         std::chrono::milliseconds timeout) = 0;
  virtual bool is_transferring_leadership() const = 0;
  /// The error for blocked commands when this node stops leading.
  virtual error make_demotion_error() const = 0;
};

} // namespace troupe
