#include "broker/app/config_check.hpp"

#include "broker/access/redaction.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/server/config_rewrite.hpp"
#include "broker/net/tls_context.hpp"

namespace troupe {

std::expected<std::vector<std::string>, error> check_configuration(const configuration& config) {
  const options& settings = config.settings;
  const user_table users = TRY(load_declared_users(settings, get_all_commands()));
  TRY(check_safety(settings, users.find(default_user_name)->second->is_open()));
  if (settings.tls_port != 0)
    TRY(make_server_tls(settings));

  std::vector<std::string> lines;
  const options defaults;
  for (const option& declared : get_all_options())
    if (declared.value.get(settings) != declared.value.get(defaults))
      lines.push_back(is_secret_option(declared.name)
                          ? fmt::format("{} {}", declared.name, redacted_placeholder)
                          : format_option_line(declared, settings));
  for (const auto& [name, user] : users)
    lines.push_back("# User " + name);
  for (const std::string& note : config.warnings)
    lines.push_back("# " + note);
  return lines;
}

} // namespace troupe
