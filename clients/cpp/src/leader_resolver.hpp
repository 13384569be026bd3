#pragma once

#include "topology.hpp"

namespace troupe::sdk::detail {

/// Selects the nodes that a connection tries, and decides whether one may get its calls. A round
/// tries each node once, and each reply to HELLO can change which comes next. An address with no
/// host is the Unix socket.
class leader_resolver {
public:
  /// If `shard` is empty, it adopts the shard of the first group member that answers.
  leader_resolver(const client_options& options, topology& cluster, std::string shard);

  const std::string& get_shard() const { return shard_; }
  /// Whether calls that one node rejects could be sent to another.
  bool has_alternatives() const;
  /// Whether the current node has not answered HELLO yet, or could lose its role.
  bool needs_monitoring() const { return !options_.direct && may_change_role_; }
  /// Whether the current node is the only seed node, and has said that it is in no group.
  bool is_standalone() const { return !has_alternatives() && !may_change_role_; }

  void start_round() { tried_nodes_.clear(); }
  bool is_round_complete() const;
  /// Makes a node that this round has not tried the current one.
  const node_address& select_next_node();
  /// Records the current node's reply. Returns why that node must not get calls, or nothing.
  std::optional<std::string> get_rejection_reason(const hello_reply& hello);

  /// Returns another node to ask about the current one, in round-robin order.
  std::optional<node_address> select_peer_node();
  /// Records a peer's reply if it has a higher epoch, and returns whether it does.
  bool record_newer_epoch(const hello_reply& hello);

  void record_error(const std::string& reason);
  void clear_errors() { errors_by_node_.clear(); }
  /// For error messages: the server's address, or the shard whose leader is needed.
  std::string format_target() const;
  /// For error messages: the last error of each node.
  std::string format_errors() const;

private:
  std::vector<node_address> get_candidates(std::span<const node_address> excluded_nodes) const;

  const client_options& options_;
  topology& topology_;
  std::string shard_;
  std::vector<node_address> seed_nodes_;
  std::vector<node_address> tried_nodes_;
  node_address current_node_;
  bool may_change_role_ = true;
  std::int64_t epoch_ = 0;
  std::size_t next_peer_index_ = 0;
  std::map<std::string, std::string> errors_by_node_;
};

} // namespace troupe::sdk::detail
