#include "broker/access/redaction.hpp"

#include "store/base/bytes.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

std::vector<std::string_view> redact_args(const command_table& table, arguments args) {
  std::vector<std::string_view> result{std::from_range, args};
  for (mutable_arguments request = result; !request.empty();) {
    const command_entry* entry = table.identify_command(request);
    if (entry == nullptr)
      entry = table.find(request[0]);
    if (entry != nullptr && entry->redact_secrets != nullptr)
      entry->redact_secrets(request);
    if (entry == nullptr || entry->wrapped_request_index == 0)
      break;
    request = request.subspan(std::min<std::size_t>(entry->wrapped_request_index, request.size()));
  }
  return result;
}

void redact_range(mutable_arguments args, std::size_t first_index, std::size_t count) {
  if (first_index < args.size())
    std::ranges::fill(args.subspan(first_index, std::min(count, args.size() - first_index)),
                      redacted_placeholder);
}

void redact_option_values(mutable_arguments args, std::size_t first_index, std::string_view option,
                          std::size_t count) {
  for (std::size_t index = first_index; index < args.size(); ++index)
    if (equals_ignore_case(args[index], option))
      redact_range(args, index + 1, count);
}

bool is_secret_option(std::string_view name) {
  const std::string lowercase_name = absl::AsciiStrToLower(std::string{name});
  return std::ranges::any_of(
      std::array{"pass", "password", "auth", "masteruser", "secret", "token"},
      [&](const char* suffix) { return lowercase_name.ends_with(suffix); });
}

} // namespace troupe
