#include "broker/access/command_traits.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

void for_each_key_use(const command_entry& spec, arguments args,
                      absl::FunctionRef<void(std::string_view, key_use::bits)> visit) {
  if (spec.is(flag::pubsub))
    return;
  const key_uses& uses = spec.uses;
  key_use::bits use = uses.narrow_first != nullptr ? uses.narrow_first(args) : uses.first;
  spec.for_each_key(args,
                    [&](std::string_view name) { visit(name, std::exchange(use, uses.others)); });
}

std::vector<std::string_view> get_key_use_flags(key_use::bits use) {
  using enum key_use::bit;
  std::vector<std::string_view> names{(use & writes) == 0     ? "RO"
                                      : (use & replaces) == 0 ? "RW"
                                      : (use & deletes) == 0  ? "OW"
                                                              : "RM"};
  for (const auto& [bit, name] : {std::pair{reads, "access"}, std::pair{updates, "update"},
                                  std::pair{inserts, "insert"}, std::pair{deletes, "delete"}})
    if ((use & bit) != 0)
      names.emplace_back(name);
  return names;
}

std::optional<std::uint32_t> find_category(std::string_view name) {
  const auto* const found =
      std::ranges::find(category_names, absl::AsciiStrToLower(std::string{name}));
  if (found == std::end(category_names))
    return std::nullopt;
  return std::uint32_t{1} << (found - std::begin(category_names));
}

} // namespace troupe
