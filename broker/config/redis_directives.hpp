#pragma once

#include "broker/config/options.hpp"

namespace troupe {

/// A Redis or Valkey directive that is not an option here.
struct redis_directive {
  enum class kind : std::uint8_t {
    /// Configures a feature that this server lacks, so any value is accepted and ignored.
    no_op,
    /// Like `no_op`, but not settable with CONFIG SET.
    no_op_at_startup,
    /// Only `value` matches this server's behaviour, and ignoring another value would be unsafe.
    fixed,
    not_supported,
  };

  /// Validates a value, and stores it if the directive is a no-op.
  std::expected<void, error> set(options& settings, std::string_view input) const;
  std::string_view get(const options& settings) const;
  bool is_no_op() const { return policy == kind::no_op || policy == kind::no_op_at_startup; }

  std::string_view name;
  kind policy;
  std::string_view value;
  /// Why the directive is fixed or not supported.
  std::string_view reason;
};

std::span<const redis_directive> get_all_redis_directives();

/// Finds a directive by name, ignoring case. Returns null if there is none.
const redis_directive* find_redis_directive(std::string_view name);

} // namespace troupe
