#pragma once

#include "store/base/error.hpp"
#include "store/command/acl_category.hpp"
#include "store/command/command_flags.hpp"
#include "store/command/key_use.hpp"

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace troupe {

class command_context;

using arguments = std::span<const std::string_view>;
using mutable_arguments = std::span<std::string_view>;
using key_visitor = absl::FunctionRef<void(std::string_view)>;

/// Which arguments are keys; the command's name is argument 0.
struct key_positions {
  std::int8_t first = 0;
  /// A negative index counts from the end.
  std::int8_t last = 0;
  std::int8_t step = 0;
  /// The index of an argument that holds the number of keys that follow it.
  std::int8_t count_index = 0;
  /// The index of a member of the first key's value, which is prefetched too.
  std::int8_t member_index = 0;
  /// The stride between further members, if any may follow.
  std::int8_t member_step = 0;
  /// The first 1/`keyword_divisor` of the arguments after `keyword` are keys.
  std::int8_t keyword_divisor = 1;
  /// An upper-case keyword that ends the options and precedes keys, such as STREAMS.
  const char* keyword = nullptr;
  /// Visits the keys that options name, such as STORE's. The request may be malformed.
  void (*visit_option_keys)(arguments args, key_visitor visit) = nullptr;

  /// Whether the key positions depend on the request's arguments.
  bool are_movable() const {
    return count_index > 0 || keyword != nullptr || visit_option_keys != nullptr;
  }
  bool has_keys() const { return first > 0 || are_movable(); }
};

constexpr key_positions one_key{1, 1, 1};
constexpr key_positions two_keys{1, 2, 1};
constexpr key_positions all_keys{1, -1, 1};
constexpr key_positions key_after_subcommand{2, 2, 1};
constexpr key_positions key_and_member{.first = 1, .last = 1, .step = 1, .member_index = 2};
constexpr key_positions key_and_members{
    .first = 1, .last = 1, .step = 1, .member_index = 2, .member_step = 1};

/// What the first argument of a command that runs a script is.
enum class script_reference : std::uint8_t { none, source, digest, function_name };

/// A command's declaration. It drives dispatch, COMMAND, HELP and the reference.
struct command_spec {
  /// In upper case. A subcommand's name includes its parent's, as in "CLIENT LIST".
  std::string_view name;
  /// The arguments as the reference shows them, from which the arity is derived: `[x]` is optional,
  /// `<x|y>` and `[x|y]` are choices, and `x [x ...]` repeats. Upper case marks a keyword.
  std::string_view syntax;
  std::uint64_t flags = 0;
  key_positions keys;
  std::string_view summary;
  std::expected<void, error> (*handler)(command_context&) = nullptr;
  /// By default a command reads its keys, and also updates them unless it has `flag::read`.
  key_uses uses = {};

  // Rarely needed properties, set by the builder functions below.
  std::uint32_t added_categories = 0;
  std::uint32_t removed_categories = 0;
  script_reference script = script_reference::none;
  std::uint8_t wrapped_request_index = 0;
  std::span<const std::string_view> idempotent_options = {};
  std::expected<void, error> (*check_in_cluster)(arguments args) = nullptr;
  void (*redact_secrets)(mutable_arguments args) = nullptr;

  /// For ACL categories that do not follow from its flags and its group.
  constexpr command_spec with_categories(std::uint32_t added, std::uint32_t removed = 0) && {
    added_categories = added;
    removed_categories = removed;
    return *this;
  }
  constexpr command_spec running_script(script_reference reference) && {
    flags |= flag::runs_script;
    script = reference;
    return *this;
  }
  /// A call with any of these options is idempotent.
  constexpr command_spec idempotent_with(std::span<const std::string_view> options) && {
    idempotent_options = options;
    return *this;
  }
  /// In cluster mode, `check` rejects a call that would reach another database, or keys of other
  /// slots that it does not name.
  constexpr command_spec with_cluster_check(std::expected<void, error> (*check)(arguments)) && {
    check_in_cluster = check;
    return *this;
  }
  /// `redact` replaces the arguments that MONITOR and SLOWLOG must not show. The request may be
  /// malformed. On a command with subcommands, it applies to the unknown subcommands.
  constexpr command_spec with_redaction(void (*redact)(mutable_arguments)) && {
    redact_secrets = redact;
    return *this;
  }
  /// The arguments from `index` on are another request, which is redacted by its own command's
  /// entry.
  constexpr command_spec with_wrapped_request(std::uint8_t index) && {
    wrapped_request_index = index;
    return *this;
  }

  bool is(std::uint64_t any_of) const { return (flags & any_of) != 0; }
  bool is_allowed_in_script() const {
    return !is(flag::connection | flag::admin) || is(flag::allow_in_script);
  }
};

} // namespace troupe
