#pragma once

#include <memory>

namespace caf {
class actor_system;
}

namespace troupe {

/// A CAF actor system that costs nothing while idle. Our actors run on `event_loop`s, so its own
/// scheduler serves only the ordinary actors that a program may spawn beside them.
class actor_runtime {
public:
  /// With an application's own system, none is made.
  explicit actor_runtime(caf::actor_system* external_system = nullptr);
  ~actor_runtime();

  caf::actor_system& system() const { return *system_; }

private:
  struct parts;
  std::unique_ptr<parts> parts_;
  caf::actor_system* system_;
};

} // namespace troupe
