#include "broker/access/acl_user.hpp"

#include "broker/access/redaction.hpp"
#include "store/base/bytes.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <fmt/format.h>

namespace troupe {

namespace {

std::array<char, SHA256_DIGEST_LENGTH> hash_password(std::string_view password) {
  std::array<char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(),
         reinterpret_cast<unsigned char*>(bytes.data()));
  return bytes;
}

bool starts_with_any(std::string_view rule, std::string_view characters) {
  return rule.find_first_of(characters) == 0;
}

std::string redact_rule(std::string_view rule, acl_user::echo echo_mode) {
  const bool is_secret = echo_mode == acl_user::echo::only_permissions
                             ? !starts_with_any(rule, "+-~%&")
                             : rule.find_first_of("<>#!") != std::string_view::npos;
  return std::string{is_secret ? redacted_placeholder : rule};
}

/// Joins the arguments of each selector, from the one with `(` to the one with `)`.
std::expected<std::vector<std::string>, error> join_selectors(arguments args,
                                                              acl_user::echo echo_mode) {
  std::vector<std::string> rules;
  std::optional<std::string_view> opening;
  for (const std::string_view arg : args) {
    if (opening)
      rules.back().append(" ").append(arg);
    else if (rules.emplace_back(arg).starts_with('('))
      opening = arg;
    if (arg.ends_with(')'))
      opening.reset();
  }
  if (opening)
    return make_error("Unmatched parenthesis in acl selector starting at '{}'.",
                      redact_rule(*opening, echo_mode));
  return rules;
}

} // namespace

acl_user::acl_user(std::string_view name, bool all_channels, const command_table& table)
    : table_(&table), name_(name), selectors_{selector{all_channels}} {}

std::expected<void, error> acl_user::apply(arguments rules, bool all_channels, echo echo_mode) {
  acl_user changed = *this;
  std::size_t rule_number = 0;
  for (const std::string& rule : TRY(join_selectors(rules, echo_mode))) {
    ++rule_number;
    std::expected<void, error> applied = changed.apply_rule(rule, all_channels);
    std::size_t size = changed.passwords_.size() + changed.selectors_.size();
    for (const selector& entry : changed.selectors_)
      size += entry.size();
    if (applied && size > max_rules)
      applied = make_error("A user can have at most {} rules", max_rules);
    if (applied)
      continue;
    const std::string& message = applied.error().message();
    if (echo_mode == echo::only_permissions)
      return make_error("rule {}, '{}': {}", rule_number, redact_rule(rule, echo_mode), message);
    return make_error("Error in ACL SETUSER modifier '{}': {}", redact_rule(rule, echo_mode),
                      message);
  }
  changed.restricted_ = std::ranges::none_of(changed.selectors_, &selector::allows_all);
  *this = std::move(changed);
  return {};
}

std::expected<void, error> acl_user::apply_rule(std::string_view rule, bool all_channels) {
  if (starts_with_any(rule, "<>#!"))
    return change_passwords(rule);
  if (rule.starts_with('('))
    return add_selector(rule.substr(1, rule.size() - 2), all_channels);
  if (equals_ignore_case(rule, "ON") || equals_ignore_case(rule, "OFF")) {
    enabled_ = equals_ignore_case(rule, "ON");
  } else if (equals_ignore_case(rule, "NOPASS") || equals_ignore_case(rule, "RESETPASS")) {
    passwords_.clear();
    needs_password_ = equals_ignore_case(rule, "RESETPASS");
  } else if (equals_ignore_case(rule, "SANITIZE-PAYLOAD") ||
             equals_ignore_case(rule, "SKIP-SANITIZE-PAYLOAD")) {
    skip_sanitize_payload_ = equals_ignore_case(rule, "SKIP-SANITIZE-PAYLOAD");
  } else if (equals_ignore_case(rule, "CLEARSELECTORS")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (equals_ignore_case(rule, "RESET")) {
    *this = acl_user{name_, all_channels, *table_};
  } else if (!rule.empty()) {
    return selectors_.front().apply(rule, *table_);
  }
  return {};
}

std::expected<void, error> acl_user::change_passwords(std::string_view rule) {
  const std::string_view text = rule.substr(1);
  digest password_hash = hash_password(text);
  if (starts_with_any(rule, "#!")) {
    if (text.size() != 2 * password_hash.size() ||
        text.find_first_not_of("0123456789abcdef") != std::string_view::npos)
      return error{"The password hash must be exactly 64 characters and contain only lowercase "
                   "hexadecimal characters"};
    std::ranges::copy(absl::HexStringToBytes(std::string{text}), password_hash.begin());
  }
  if (starts_with_any(rule, "<!")) {
    if (std::erase(passwords_, password_hash) == 0)
      return error{"The password you are trying to remove from the user does not exist"};
    return {};
  }
  if (std::ranges::count(passwords_, password_hash) == 0)
    passwords_.push_back(password_hash);
  needs_password_ = true;
  return {};
}

std::expected<void, error> acl_user::add_selector(std::string_view rules, bool all_channels) {
  selector added{all_channels};
  for (const auto rule : absl::StrSplit(std::string{rules}, ' ', absl::SkipEmpty())) {
    TRY(added.apply({rule.data(), rule.size()}, *table_));
    if (added.size() > max_rules)
      break; // `apply` rejects it.
  }
  selectors_.push_back(std::move(added));
  return {};
}

void acl_user::set_password(std::string_view password) {
  needs_password_ = !password.empty();
  passwords_.assign(needs_password_ ? 1 : 0, hash_password(password));
}

bool acl_user::verify_password(std::string_view password) const {
  const digest password_hash = hash_password(password);
  bool matched = !needs_password_;
  for (const digest& stored_hash : passwords_)
    matched |= CRYPTO_memcmp(password_hash.data(), stored_hash.data(), password_hash.size()) == 0;
  return matched && enabled_;
}

std::optional<denial> acl_user::check(const command_entry& spec, arguments args) const {
  std::optional<denial> most_specific;
  for (const selector& entry : selectors_) {
    const auto found = entry.check(spec, args);
    if (!found)
      return std::nullopt;
    if (!most_specific || std::tie(found->reason, found->allowed_count) >
                              std::tie(most_specific->reason, most_specific->allowed_count))
      most_specific = found;
  }
  return most_specific;
}

std::vector<std::string_view> acl_user::get_flags() const {
  std::vector<std::string_view> names{enabled_ ? "on" : "off"};
  if (!needs_password_)
    names.emplace_back("nopass");
  names.emplace_back(skip_sanitize_payload_ ? "skip-sanitize-payload" : "sanitize-payload");
  return names;
}

std::vector<std::string> acl_user::get_password_hashes() const {
  std::vector<std::string> hashes;
  hashes.reserve(passwords_.size());
  for (const digest& stored_hash : passwords_)
    hashes.push_back(absl::BytesToHexString({stored_hash.data(), stored_hash.size()}));
  return hashes;
}

std::string acl_user::describe() const {
  std::string line = fmt::format("user {} {}", name_, fmt::join(get_flags(), " "));
  for (const std::string& hash : get_password_hashes())
    line += " #" + hash;
  line += ' ' + selectors_.front().describe();
  for (const selector& additional : selectors().subspan(1))
    line += fmt::format(" ({})", additional.describe());
  return line;
}

} // namespace troupe
