#include "broker/access/access_control.hpp"

#include "broker/access/key_access.hpp"

namespace troupe {

namespace {

void revoke_all(acl_user& user, const command_table& table) {
  user = acl_user{user.name(), false, table};
}

} // namespace

std::expected<void, error> access_control::load() {
  user_table loaded = TRY(load_declared_users(settings_, table_));
  TRY(check_safety(settings_, loaded.find(default_user_name)->second->is_open()));
  for (const auto& [name, existing] : users_) {
    if (const auto reloaded = loaded.find(name); reloaded != loaded.end()) {
      *existing = std::move(*reloaded->second);
      reloaded->second = existing;
    } else {
      revoke_all(*existing, table_);
    }
  }
  users_ = std::move(loaded);
  default_user_ = users_.find(default_user_name)->second;
  return {};
}

std::expected<std::shared_ptr<acl_user>, error>
access_control::authenticate(std::string_view name, std::string_view password,
                             std::string_view client_info) {
  const auto found = users_.find(name);
  const bool user_exists = found != users_.end();
  // An unknown name takes as long as a known one, to prevent timing attacks.
  if ((user_exists ? found->second : default_user_)->verify_password(password) && user_exists)
    return found->second;
  // An unknown name is not logged, because it may be a misplaced password.
  log_denial(denial::kind::auth, context::top_level, "AUTH", user_exists ? name : "(unknown user)",
             client_info);
  return error{errc::wrong_pass, "invalid username-password pair or user is disabled."};
}

std::expected<void, error> access_control::check_request(const session& caller,
                                                         const command_entry& spec, arguments args,
                                                         context log_context) {
  const acl_user& user = *caller.user;
  const std::optional<denial> denial_info = user.check(spec, args);
  if (!denial_info)
    return {};
  if (denial_info->reason == denial::kind::command) {
    log_denial(denial_info->reason, log_context, get_redis_name(spec), user.name(),
               caller.describe());
    return error{errc::no_permission, describe_denial(*denial_info, user, spec)};
  }
  log_denial(denial_info->reason, log_context, denial_info->name, user.name(), caller.describe());
  if (denial_info->reason == denial::kind::key)
    return make_key_denied_error();
  return error{errc::no_permission, "No permissions to access a channel"};
}

void access_control::log_denial(denial::kind reason, context log_context, std::string_view object,
                                std::string_view name, std::string_view client_info) {
  constexpr std::string_view contexts[] = {"toplevel", "multi", "lua"};
  log_.add({reason, contexts[static_cast<std::size_t>(log_context)],
            std::string{object.substr(0, denial_log::max_text_bytes)}, std::string{name},
            std::string{client_info.substr(0, denial_log::max_text_bytes)}, store_.now},
           settings_.acl_log_length);
}

const acl_user* access_control::find(std::string_view name) const {
  const auto found = users_.find(name);
  return found != users_.end() ? found->second.get() : nullptr;
}

std::expected<void, error> access_control::change_user(std::string_view name, arguments rules) {
  TRY(check_user_name(name));
  const bool all_channels = settings_.grants_all_channels();
  const acl_user* existing = find(name);
  if (existing == nullptr && users_.size() >= max_users)
    return make_error("There can be at most {} users", max_users);
  acl_user changed = existing != nullptr ? *existing : acl_user{name, all_channels, table_};
  TRY(changed.apply(rules, all_channels, acl_user::echo::all_but_passwords));
  if (name == default_user_name)
    TRY(check_safety(settings_, changed.is_open()));
  if (existing != nullptr)
    *users_.find(name)->second = std::move(changed);
  else
    users_.emplace(name, std::make_shared<acl_user>(std::move(changed)));
  return {};
}

bool access_control::delete_user(std::string_view name) {
  const auto found = users_.find(name);
  if (found == users_.end())
    return false;
  revoke_all(*found->second, table_);
  users_.erase(found);
  return true;
}

std::string describe_denial(const denial& denial_info, const acl_user& user,
                            const command_spec& spec) {
  if (denial_info.reason == denial::kind::command)
    return fmt::format("User {} has no permissions to run the '{}' command", user.name(),
                       get_redis_name(spec));
  return fmt::format("User {} has no permissions to access the '{}' {}", user.name(),
                     denial_info.name, denial_info.reason == denial::kind::key ? "key" : "channel");
}

} // namespace troupe
