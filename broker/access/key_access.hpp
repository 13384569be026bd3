#pragma once

#include "actors/keyspace/command_context.hpp"

// Permission checks for handlers that access keys which the request does not name. Named keys are
// checked before the handler runs.

namespace troupe {

/// Whether the caller has any permission on the key, and so may learn that it exists.
bool has_any_key_permission(const command_context& context, std::string_view name);
/// The same check outside a request, against all selectors of the session's user.
bool has_any_key_permission(const session& subscriber, std::string_view name);
bool has_read_permission(const command_context& context, std::string_view name);
bool has_write_permission(const command_context& context, std::string_view name);
/// For key names that are computed from data, as with SORT's BY and GET.
bool has_read_permission_on_all_keys(const command_context& context);

/// Returns the NOPERM error for a key.
error make_key_denied_error();

} // namespace troupe
