#pragma once

#include "store/command/command_table.hpp"

#include <optional>

namespace troupe {

/// Calls `visit` for each key of a request with a valid arity. Shard channels are not keys.
void for_each_key_use(const command_entry& spec, arguments args,
                      absl::FunctionRef<void(std::string_view, key_use::bits)> visit);

/// Returns the key flags that COMMAND shows for `use`, such as "RW", "access", "update".
std::vector<std::string_view> get_key_use_flags(key_use::bits use);

/// Returns the bit of the ACL category `name`, in any letter case.
std::optional<std::uint32_t> find_category(std::string_view name);

} // namespace troupe
