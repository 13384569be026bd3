#pragma once

#include "broker/access/declared_users.hpp"
#include "broker/config/options.hpp"

namespace troupe {

/// Edits the configuration file so that a server started from it alone has the `target` settings
/// and, unless there is an ACL file, `users`. Lines that are already correct are kept, and included
/// files are never changed.
std::expected<void, error> rewrite_configuration(options target, const user_table& users);

/// Formats the directive that sets `declared` to its value in `settings`.
std::string format_option_line(const option& declared, const options& settings);

} // namespace troupe
