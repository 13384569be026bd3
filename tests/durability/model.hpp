#pragma once

#include "durability/simulated_node.hpp"

#include <unordered_map>

namespace troupe {

/// Defines the valid states after a crash: the result of a prefix of the executed requests. It
/// computes them by running the requests on a keyspace with no disk.
class model {
public:
  /// Maps the hash of a request sequence to its state. Scenarios with one seed can share it.
  using state_map = std::unordered_map<std::size_t, state_dump>;

  explicit model(state_map& state_cache) : state_cache_(state_cache) {}

  void add(request executed, simulated_keyspace::result result);
  std::size_t size() const { return history_.size(); }

  /// Records the replies that the node's commit position now allows.
  void record_replies(simulated_node& node);
  /// How many requests there are up to the last change that was acknowledged.
  std::size_t acknowledged() const { return acknowledged_; }
  /// The first `count` requests must survive any crash.
  void require(std::size_t count) { required_ = std::max(required_, count); }

  /// Checks a recovered state, and removes the requests that it lacks. If `are_replies_durable`,
  /// every reply that was sent must be consistent with that state.
  std::expected<void, error> check(const state_dump& recovered, std::int64_t now_ms,
                                   bool are_replies_durable);

private:
  struct event {
    request executed;
    simulated_keyspace::result result;
    /// The hash of all requests up to this one.
    std::size_t hash = 0;
    bool is_replied = false;
  };

  const state_dump& get_state_after(std::size_t count);
  simulated_keyspace& get_reference_after(std::size_t count);
  std::expected<void, error> check_replies_after(std::size_t count);

  state_map& state_cache_;
  std::vector<event> history_;
  std::size_t required_ = 0;
  std::size_t acknowledged_ = 0;
  std::size_t first_unreplied_ = 0;
  std::optional<simulated_keyspace> reference_;
  std::size_t reference_count_ = 0;
};

} // namespace troupe
