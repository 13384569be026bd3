#include "broker/access/key_access.hpp"

#include "actors/keyspace/session.hpp"
#include "broker/access/acl_user.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// Whether a selector that allows the running request also satisfies `predicate`.
bool any_selector_allows(const command_context& context,
                         absl::FunctionRef<bool(const name_rules&)> predicate) {
  const acl_user* user = context.caller.user.get();
  if (user == nullptr || !user->is_restricted())
    return true;
  return std::ranges::any_of(user->selectors(), [&](const selector& entry) {
    return predicate(entry.keys) && !entry.check(context.spec, context.args);
  });
}

bool has_rights(const command_context& context, std::string_view name,
                name_rules::rights required) {
  return any_selector_allows(context,
                             [&](const name_rules& keys) { return keys.allows(name, required); });
}

} // namespace

bool has_any_key_permission(const command_context& context, std::string_view name) {
  return has_rights(context, name, 0);
}

bool has_any_key_permission(const session& subscriber, std::string_view name) {
  return subscriber.user == nullptr ||
         std::ranges::any_of(subscriber.user->selectors(),
                             [&](const selector& entry) { return entry.keys.allows(name, 0); });
}

bool has_read_permission(const command_context& context, std::string_view name) {
  return has_rights(context, name, name_rules::read);
}

bool has_write_permission(const command_context& context, std::string_view name) {
  return has_rights(context, name, name_rules::write);
}

bool has_read_permission_on_all_keys(const command_context& context) {
  return any_selector_allows(
      context, [](const name_rules& keys) { return keys.has_pattern("*", name_rules::read); });
}

error make_key_denied_error() {
  return {errc::no_permission, "No permissions to access a key"};
}

} // namespace troupe
