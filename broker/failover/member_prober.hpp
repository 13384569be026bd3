#pragma once

#include "broker/failover/shard_record.hpp"
#include "broker/net/outbound_socket.hpp"

namespace troupe {

/// Sends REPL.PROBE to other nodes, each on a separate connection.
class member_prober {
public:
  /// The report is empty if the probe failed.
  using report_callback =
      std::function<void(std::uint64_t round, const node_id&, const std::optional<node_report>&)>;

  member_prober(event_loop& loop, const options& settings, report_callback on_report)
      : loop_(loop), settings_(settings), on_report_(std::move(on_report)) {}

  /// Cancels the previous round, and returns the probed nodes: all of `nodes` except `self`.
  std::set<node_id> start_round(std::uint64_t round, const std::map<node_id, node_record>& nodes,
                                const node_id& self);

private:
  void on_input(const node_id& id);
  void finish_probe(const node_id& id, const std::optional<node_report>& report);

  event_loop& loop_;
  const options& settings_;
  report_callback on_report_;
  std::uint64_t round_ = 0;
  std::map<node_id, outbound_socket> sockets_;
  std::string last_error_;
};

} // namespace troupe
