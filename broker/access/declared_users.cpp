#include "broker/access/declared_users.hpp"

#include "broker/config/option_values.hpp"
#include "broker/config/text_file.hpp"

namespace troupe {

namespace {

/// As in Redis, this file has no quoting.
std::expected<std::vector<directive>, error> read_acl_file(const std::string& path) {
  std::vector<directive> declarations;
  std::size_t line_number = 0;
  const text_file file = TRY(text_file::read(path));
  for (const std::string& line : file.lines) {
    ++line_number;
    if (is_blank_or_comment(line))
      continue;
    const std::vector<std::string> args = option_value::split_on_whitespace(line);
    if (!equals_ignore_case(args[0], "USER"))
      return make_error("{}:{}: the line should start with user keyword", path, line_number);
    declarations.push_back({"user", {args.begin() + 1, args.end()}, path, line_number});
  }
  return declarations;
}

std::expected<void, error> declare_user(user_table& users, const directive& line,
                                        const access_options& settings,
                                        const command_table& table) {
  if (line.values.empty())
    return error{"the name is missing"};
  const std::string& name = line.values[0];
  TRY(check_user_name(name));
  const auto user = std::make_shared<acl_user>(name, settings.grants_all_channels(), table);
  if (!users.emplace(name, user).second)
    return make_error("Duplicate user '{}' found", name);
  const std::vector<std::string_view> rules{line.values.begin() + 1, line.values.end()};
  TRY(user->apply(rules, settings.grants_all_channels(), acl_user::echo::only_permissions));
  if (name == default_user_name && !settings.password.empty() && user->is_open())
    return error{"nopass disables the default user's password, although requirepass is set. "
                 "Remove one of the two."};
  return {};
}

} // namespace

std::expected<user_table, error> load_declared_users(const access_options& settings,
                                                     const command_table& table) {
  if (!settings.acl_file.empty() && !settings.users.empty())
    return settings.users[0].make_directive_error(
        "users cannot be declared both here and in an aclfile");
  user_table users;
  const std::vector<directive> lines =
      settings.acl_file.empty() ? settings.users : TRY(read_acl_file(settings.acl_file));
  for (const directive& line : lines)
    if (const auto declared = declare_user(users, line, settings, table); !declared)
      return line.make_directive_error(declared.error().message());
  if (!users.contains(default_user_name)) {
    const auto user = std::make_shared<acl_user>(default_user_name, true, table);
    constexpr std::string_view rules[] = {"on", "allkeys", "allcommands"};
    TRY(user->apply(rules, true, acl_user::echo::only_permissions));
    user->set_password(settings.password);
    users.emplace(default_user_name, user);
  }
  return users;
}

std::expected<void, error> check_user_name(std::string_view name) {
  if (name.empty())
    return error{"Usernames can't be empty"};
  if (has_space_or_null(name))
    return error{"Usernames can't contain spaces or null characters"};
  return {};
}

} // namespace troupe
