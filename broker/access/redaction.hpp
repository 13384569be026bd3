#pragma once

#include "store/command/command_table.hpp"

#include <vector>

namespace troupe {

constexpr std::string_view redacted_placeholder = "(redacted)";

/// Returns a request as MONITOR and SLOWLOG show it, with each argument that may be a password
/// replaced. The request may be malformed.
std::vector<std::string_view> redact_args(const command_table& table, arguments args);

/// Whether the option or directive `name`, in any letter case, holds a password.
bool is_secret_option(std::string_view name);

// For `command_spec::with_redaction`.

/// Redacts up to `count` arguments, starting at `first_index`.
void redact_range(mutable_arguments args, std::size_t first_index, std::size_t count);
/// Redacts `count` arguments after each occurrence of `option` from `first_index` on.
void redact_option_values(mutable_arguments args, std::size_t first_index, std::string_view option,
                          std::size_t count);

template <std::size_t FirstIndex>
void redact_from(mutable_arguments args) {
  redact_range(args, FirstIndex, args.size());
}

} // namespace troupe
