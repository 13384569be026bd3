#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

/// Specialized for each component that a handler may take as a parameter, with a function
/// `static Component& get(const command_context&)`.
template <class Component>
struct dependency;

template <class Parameter>
concept injectable =
    requires(const command_context& context) { dependency<Parameter>::get(context); };

} // namespace troupe
