#pragma once

#include "actors/keyspace/command_context.hpp"

#include <string>
#include <vector>

namespace troupe {

/// A BY or GET pattern of SORT. `#` is the item itself, `prefix*suffix` is the string key whose
/// name has the item substituted for `*`, and `prefix*suffix->field` is a field of such a hash.
class sort_pattern {
public:
  explicit sort_pattern(std::string_view text);

  bool reads_keys() const { return reads_keys_; }

  /// Returns `nullopt` if the value does not exist. The view is valid until a key changes or this
  /// pattern is destroyed. The caller's reply is deferred until the value read is committed.
  std::expected<std::optional<std::string_view>, error>
  look_up_value(const command_context& context, std::string_view item);

private:
  std::string_view build_key_name(std::string_view item);

  bool is_item_;
  bool reads_keys_ = false;
  std::string_view prefix_;
  std::string_view suffix_;
  std::string_view field_;
  std::string name_;
  std::vector<shared_bytes> expansions_;
};

} // namespace troupe
