#pragma once

#include "broker/access/command_rules.hpp"
#include "broker/access/name_rules.hpp"

#include <optional>

namespace troupe {

/// The reason that a request is denied.
struct denial {
  /// Ordered from least to most specific.
  enum class kind : std::uint8_t { auth, command, key, channel };

  kind reason;
  /// The key or channel.
  std::string_view name;
  /// The number of the request's keys or channels that were allowed before `name`.
  std::size_t allowed_count = 0;
};

/// One set of permissions. A request must be allowed as a whole by one selector of its user.
struct selector {
  explicit selector(bool all_channels) { channels.reset(all_channels); }

  std::expected<void, error> apply(std::string_view rule, const command_table& table);
  std::optional<denial> check(const command_entry& spec, arguments args) const;
  /// A pattern is allowed only by a rule of the same text.
  bool allows_channel(std::string_view name, bool is_pattern) const;

  bool allows_all() const {
    return commands.allows_all() && keys.allows_all() && channels.allows_all();
  }
  std::size_t size() const { return commands.size() + keys.size() + channels.size(); }
  std::string describe() const;

  command_rules commands;
  name_rules keys;
  name_rules channels;
};

/// Whether `text` contains a byte that would split an argument in an ACL file.
bool has_space_or_null(std::string_view text);

} // namespace troupe
