#include "leader_resolver.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

leader_resolver::leader_resolver(const client_options& options, topology& cluster,
                                 std::string shard)
    : options_(options), topology_(cluster), shard_(std::move(shard)),
      seed_nodes_(options.unix_socket.empty() ? options.nodes() : std::vector<node_address>(1)) {
  if (options.direct && (seed_nodes_.size() > 1 || !shard_.empty()))
    throw std::invalid_argument{"the option direct requires exactly one node and no shard"};
}

bool leader_resolver::has_alternatives() const {
  return seed_nodes_.size() > 1 || topology_.has_group();
}

std::vector<node_address>
leader_resolver::get_candidates(std::span<const node_address> excluded_nodes) const {
  std::vector<node_address> candidates;
  for (const auto& nodes :
       {topology_.get_nodes(shard_), std::span<const node_address>{seed_nodes_}})
    for (const node_address& node : nodes)
      if (!std::ranges::contains(excluded_nodes, node) && !std::ranges::contains(candidates, node))
        candidates.push_back(node);
  return candidates;
}

bool leader_resolver::is_round_complete() const {
  return get_candidates(tried_nodes_).empty();
}

const node_address& leader_resolver::select_next_node() {
  if (is_round_complete())
    start_round();
  may_change_role_ = true;
  epoch_ = 0;
  return current_node_ = tried_nodes_.emplace_back(get_candidates(tried_nodes_).front());
}

std::optional<std::string> leader_resolver::get_rejection_reason(const hello_reply& hello) {
  may_change_role_ = hello.is_group_member();
  if (options_.direct)
    return std::nullopt;
  if (!hello.is_group_member()) {
    if (seed_nodes_ == std::vector{current_node_} && !topology_.has_slot_map())
      return std::nullopt;
    if (!shard_.empty())
      return "the node is not a member of shard " + shard_;
    return hello.is_leader ? std::nullopt : std::optional<std::string>{"the node is a replica"};
  }
  if (shard_.empty())
    shard_ = hello.own_shard;
  if (!shard_.empty() && !hello.shards.contains(shard_))
    return "the node reports no shard " + shard_;
  topology_.update(hello);
  epoch_ = hello.get_epoch(shard_);
  if (hello.own_shard != shard_)
    return "the node is in another shard";
  if (!hello.is_leader || shard_.empty())
    return "the node is not the leader";
  return std::nullopt;
}

std::optional<node_address> leader_resolver::select_peer_node() {
  const std::vector<node_address> peers = get_candidates({&current_node_, 1});
  if (peers.empty() || epoch_ == 0)
    return std::nullopt;
  return peers[next_peer_index_++ % peers.size()];
}

bool leader_resolver::record_newer_epoch(const hello_reply& hello) {
  if (hello.get_epoch(shard_) <= epoch_)
    return false;
  topology_.update(hello);
  return true;
}

void leader_resolver::record_error(const std::string& reason) {
  errors_by_node_[current_node_.host.empty() ? options_.unix_socket : current_node_.text()] =
      reason;
}

std::string leader_resolver::format_target() const {
  return shard_.empty() ? options_.address() : "the leader of " + shard_;
}

std::string leader_resolver::format_errors() const {
  std::string text;
  for (const auto& [node, reason] : errors_by_node_) {
    text += text.empty() ? "" : "; ";
    if (has_alternatives())
      text.append(node).append(": ");
    text += reason;
  }
  return text.empty() ? "no reply yet" : text;
}

} // namespace troupe::sdk::detail
