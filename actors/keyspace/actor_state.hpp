#pragma once

#include "store/base/clock.hpp"
#include "store/base/hash.hpp"
#include "store/base/memory.hpp"

#include <cstdint>
#include <memory>
#include <string>

namespace caf {
class actor_control_block;
}

namespace troupe {

enum class actor_kind : std::uint8_t { channel, shard_channel, pattern, key };

/// The failure history of an actor.
struct failure_record {
  std::uint64_t restarts = 0;
  std::string last_error;
  /// Failures since `counting_since`; too many suspend a key.
  std::uint32_t recent = 0;
  instant counting_since;
  bool suspended = false;
};

/// The state of an active key or channel actor. A restart passes it to a new CAF actor, so pointers
/// to it stay valid.
class actor_state : public counted {
public:
  actor_state(actor_kind kind, std::string_view name) : kind(kind), name_(name) {}
  actor_state(const actor_state&) = delete;
  actor_state& operator=(const actor_state&) = delete;
  virtual ~actor_state() = default;

  std::string_view name() const { return name_; }
  bool suspended() const { return failures && failures->suspended; }

  const actor_kind kind;
  /// A caller has its id or its handle, and so can observe its termination.
  bool observed = false;
  /// Null until the first failure.
  std::unique_ptr<failure_record> failures;

private:
  friend class supervisor;

  std::string name_;
  caf::actor_control_block* actor_ = nullptr; // The directory's own strong reference.
};

} // namespace troupe
