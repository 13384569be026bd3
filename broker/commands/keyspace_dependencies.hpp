#pragma once

#include "actors/actor_keyspace.hpp"
#include "broker/commands/dependency.hpp"

namespace troupe {

template <auto Member>
struct module_dependency {
  static auto& get(const command_context& context) { return context.modules.*Member; }
};

template <>
struct dependency<channel_actors> : module_dependency<&actor_keyspace::channels> {};
template <>
struct dependency<queue_actors> : module_dependency<&actor_keyspace::queues> {};
template <>
struct dependency<wait_queues> : module_dependency<&actor_keyspace::waits> {};

} // namespace troupe
