#pragma once

#include "broker/access/acl_user.hpp"
#include "broker/config/access_options.hpp"

#include <map>

namespace troupe {

constexpr std::string_view default_user_name = "default";

/// Always contains the default user.
using user_table = std::map<std::string, std::shared_ptr<acl_user>, std::less<>>;

/// Loads the users of the ACL file, or else of the `user` directives.
std::expected<user_table, error> load_declared_users(const access_options& settings,
                                                     const command_table& table);

std::expected<void, error> check_user_name(std::string_view name);

} // namespace troupe
