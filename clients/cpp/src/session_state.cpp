#include "session_state.hpp"

#include "ascii.hpp"

namespace troupe::sdk::detail {

session_state::session_state(const client_options& options) {
  if (!options.user.empty())
    auth_command_.emplace("AUTH", options.user, options.password);
  else if (!options.password.empty())
    auth_command_.emplace("AUTH", options.password);
  if (options.database != 0)
    select_command_.emplace("SELECT", options.database);
}

std::vector<command> session_state::get_restore_commands() const {
  std::vector<command> commands;
  for (const auto& request : {auth_command_, select_command_})
    if (request)
      commands.push_back(*request);
  return commands;
}

bool session_state::record_success(const command& request) {
  const auto& args = request.words();
  if (is_authentication(request))
    auth_command_ =
        equals_ignore_case(args[0], "AUTH") ? request : command{"AUTH", args[3], args[4]};
  else if (equals_ignore_case(args[0], "SELECT"))
    select_command_ = request;
  else
    return false;
  return true;
}

bool is_authentication(const command& request) {
  const auto& args = request.words();
  return equals_ignore_case(args[0], "AUTH") ||
         (args.size() >= 5 && equals_ignore_case(args[0], "HELLO") &&
          equals_ignore_case(args[2], "AUTH"));
}

} // namespace troupe::sdk::detail
