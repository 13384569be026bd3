#pragma once

#include "broker/session/admission_pipeline.hpp"
#include "broker/sharding/cluster_registry.hpp"
#include "broker/sharding/request_slot.hpp"

namespace troupe {

class replica_group;

/// Decides whether this node serves a request, and if not, where to redirect the client.
class slot_router final : public slot_check {
public:
  slot_router(const options& settings, const cluster_registry& registry, replica_group& group);

  std::expected<void, error> admit(const client& caller, const command_entry& spec,
                                   arguments args) const override;

  /// Called before a script runs for an admitted request.
  std::expected<void, error> begin_script(const command_context& context,
                                          const script_flags& flags) override;
  std::expected<void, error> admit_in_script(const command_entry& spec, arguments args) override;

private:
  /// `for_leader` is false if a replica may serve the request.
  std::expected<void, error> route(std::optional<slot_number> slot, bool for_leader) const;
  std::expected<void, error> route_transaction(const client& caller) const;

  const options& settings_;
  const cluster_registry& registry_;
  replica_group& group_;
  std::optional<node_address> own_leader_;
  /// The slot of the running script's keys so far; empty if it may use any slot of this shard.
  std::optional<request_slot> script_slot_;
};

} // namespace troupe
