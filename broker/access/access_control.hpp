#pragma once

#include "actors/keyspace/session.hpp"
#include "broker/access/declared_users.hpp"
#include "broker/access/denial_log.hpp"
#include "broker/config/options.hpp"

namespace troupe {

/// The server's users, and the authorization of their requests. For the keyspace thread only.
///
/// A session without a user is internal, and has all permissions.
///
/// Invariant: a deleted user has no permissions, so a session that still holds it can do nothing.
class access_control {
public:
  static constexpr std::size_t max_users = 100'000;

  /// The context of a request, as ACL LOG shows it.
  enum class context : std::uint8_t { top_level, transaction, script };

  access_control(const options& settings, const command_table& table, const store_context& store)
      : settings_(settings), table_(table), store_(store) {}

  /// Replaces all users with the declared ones, or fails and changes nothing. Call before any other
  /// function.
  std::expected<void, error> load();

  /// The initial user of a new session.
  const std::shared_ptr<acl_user>& default_user() const { return default_user_; }
  /// Whether a session may act as the default user without authenticating.
  bool is_open() const { return default_user_->is_open(); }

  /// Fails with WRONGPASS, which ACL LOG shows with `client_info`.
  std::expected<std::shared_ptr<acl_user>, error>
  authenticate(std::string_view name, std::string_view password, std::string_view client_info);

  /// `args` must have a valid arity. Fails with NOPERM, which ACL LOG shows.
  std::expected<void, error> check_request(const session& caller, const command_entry& spec,
                                           arguments args, context log_context);

  const user_table& users() const { return users_; }
  /// Returns null if there is no such user.
  const acl_user* find(std::string_view name) const;
  /// Applies `rules` to the user, which is created if necessary.
  std::expected<void, error> change_user(std::string_view name, arguments rules);
  /// Returns false if there is no such user. `name` must not be the default user.
  bool delete_user(std::string_view name);

  denial_log& log() { return log_; }

private:
  void log_denial(denial::kind reason, context log_context, std::string_view object,
                  std::string_view name, std::string_view client_info);

  const options& settings_;
  const command_table& table_;
  const store_context& store_;
  user_table users_;
  std::shared_ptr<acl_user> default_user_;
  denial_log log_;
};

/// Returns a message that names the user, and the denied command, key or channel.
std::string describe_denial(const denial& denial_info, const acl_user& user,
                            const command_spec& spec);

} // namespace troupe
