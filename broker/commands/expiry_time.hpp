#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

/// The unit and origin of a command's expiry argument.
struct expiry_form {
  std::int64_t unit_ms;
  bool relative;
};

constexpr expiry_form in_seconds{1000, true};
constexpr expiry_form in_ms{1, true};
constexpr expiry_form at_seconds{1000, false};
constexpr expiry_form at_ms{1, false};

error make_invalid_expiry_error(const command_context& context);

/// Converts `amount` to an expiry time, which may be in the past. Fails on overflow.
std::expected<due_time, error> to_expiry_time(const command_context& context, std::int64_t amount,
                                              expiry_form form);

/// Returns `time` in milliseconds from now if `form.relative`, else since the Unix epoch.
std::int64_t get_expiry_ms(const command_context& context, due_time time, expiry_form form);

/// The condition under which a new expiry time replaces the current one.
struct expiry_condition {
  /// Records `option` and returns true if it is NX, XX, GT or LT.
  bool add_option(std::string_view option);
  bool allows(const store_clock& clock, std::optional<due_time> old, due_time time) const;

  bool if_unset = false;
  bool if_set = false;
  bool if_later = false;
  bool if_sooner = false;
};

} // namespace troupe
