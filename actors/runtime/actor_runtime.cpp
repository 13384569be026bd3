#include "actors/runtime/actor_runtime.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

namespace troupe {

namespace {

struct make_idle_config : caf::actor_system_config {
  make_idle_config() {
    set("scheduler.policy", caf::atom("sharing")); // The default policy polls for work.
    set("scheduler.max-threads", 1);
    set("logger.file-verbosity", caf::atom("quiet"));
    set("logger.console-verbosity", caf::atom("quiet"));
  }
};

} // namespace

struct actor_runtime::parts {
  make_idle_config config;
  caf::actor_system system{config};
};

actor_runtime::actor_runtime(caf::actor_system* external_system)
    : parts_(external_system == nullptr ? std::make_unique<parts>() : nullptr),
      system_(external_system == nullptr ? &parts_->system : external_system) {}

actor_runtime::~actor_runtime() = default;

} // namespace troupe
