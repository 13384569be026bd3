#pragma once

#include "broker/config/options.hpp"

// The accessors of the options in `cache_settings` that are not plain numbers.

namespace troupe::option_value {

extern const option::accessors eviction;
extern const option::accessors evict_only;
extern const option::accessors keyspace_events;

} // namespace troupe::option_value
