#pragma once

#include "broker/access/selector.hpp"

#include <array>

namespace troupe {

/// A user's name, passwords and permissions. Sessions share it, so a change applies to them
/// immediately. For the keyspace thread only.
class acl_user {
public:
  /// The limit on one user's passwords, selectors, patterns and command rules together.
  static constexpr std::size_t max_rules = 10'000;

  /// How much of an invalid rule an error message includes.
  enum class echo : std::uint8_t {
    /// For the client that sent the rule.
    all_but_passwords,
    /// For the log. Any other rule may be a password that lacks its `>`.
    only_permissions,
  };

  /// The user starts disabled and without permissions, except as `all_channels` grants.
  acl_user(std::string_view name, bool all_channels, const command_table& table);

  /// Applies all of the rules or none. `all_channels` is what `reset` and new selectors start with.
  std::expected<void, error> apply(arguments rules, bool all_channels, echo echo_mode);
  /// Replaces all passwords. If `password` is empty, any password is accepted.
  void set_password(std::string_view password);

  /// The run time depends only on the length of `password` and the number of passwords.
  bool verify_password(std::string_view password) const;

  /// False if `check` would allow every request.
  bool is_restricted() const { return restricted_; }
  std::optional<denial> check(const command_entry& spec, arguments args) const;

  const std::string& name() const { return name_; }
  /// Whether the user is enabled and needs no password.
  bool is_open() const { return enabled_ && !needs_password_; }
  bool needs_password() const { return needs_password_; }
  std::vector<std::string_view> get_flags() const;
  /// SHA-256 hashes, in hexadecimal.
  std::vector<std::string> get_password_hashes() const;
  /// The root selector comes first, followed by those in parentheses.
  std::span<const selector> selectors() const { return selectors_; }

  /// Returns the ACL file line that declares this user.
  std::string describe() const;

private:
  using digest = std::array<char, 32>;

  std::expected<void, error> apply_rule(std::string_view rule, bool all_channels);
  std::expected<void, error> change_passwords(std::string_view rule);
  std::expected<void, error> add_selector(std::string_view rules, bool all_channels);

  bool restricted_ = true;
  bool enabled_ = false;
  bool needs_password_ = true;
  /// For display only: payloads are always validated.
  bool skip_sanitize_payload_ = false;
  const command_table* table_;
  std::string name_;
  std::vector<digest> passwords_;
  std::vector<selector> selectors_;
};

} // namespace troupe
