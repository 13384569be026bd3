#include "clients/cli/json.hpp"

#include "clients/cli/job_options.hpp"
#include "clients/cli/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <span>

namespace troupe::cli {
namespace {

using json = nlohmann::ordered_json;
using kind = sdk::value::kind;

/// Bounds the recursion of serialization.
constexpr int max_record_depth = 200;

std::string to_json_string(std::string_view bytes) {
  if (is_utf8(bytes))
    return json(bytes).dump(-1, ' ', true);
  const std::span raw{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()};
  return fmt::format(R"({{"hex":"{:02x}"}})", fmt::join(raw, ""));
}

std::string to_json_key(const sdk::value& key) {
  if (key.type() != kind::text && key.type() != kind::bytes)
    return to_json_string(to_json(key));
  return to_json_string(is_utf8(key.string()) ? key.string() : escape_text(key.string()));
}

json parse_json(std::string_view text, const json::parser_callback_t& callback = nullptr) {
  try {
    return json::parse(text, callback);
  } catch (const json::exception& error) {
    // The library's message starts with a tag and a line number that is always 1.
    std::string_view reason = error.what();
    const std::size_t column = reason.find("column");
    reason.remove_prefix(column != std::string_view::npos ? column : reason.find(' ') + 1);
    throw std::invalid_argument{"invalid JSON: " + escape_and_truncate(reason, 200)};
  }
}

/// Converts `setting` to the values that the command line would have.
void append_option_values(const job_option& option, const json& setting,
                          std::vector<std::string>& values) {
  if (setting.is_array())
    for (const json& element : setting)
      append_option_values(option, element, values);
  else if (setting.is_string())
    values.push_back(setting.get<std::string>());
  else if (setting.is_number() && option.takes_durations)
    values.push_back(setting.dump() + "ms");
  else if (setting.is_number() || (setting.is_boolean() && option.value_count == 0))
    values.push_back(setting.dump());
  else
    throw std::invalid_argument{fmt::format("{} cannot be {}", option.name, setting.type_name())};
}

} // namespace

std::string to_json(const sdk::value& item) {
  switch (item.type()) {
  case kind::nil:
    return "null";
  case kind::boolean:
    return item.boolean() ? "true" : "false";
  case kind::integer:
    return std::to_string(item.integer());
  case kind::real:
    return std::isfinite(item.real()) ? fmt::format("{}", item.real())
                                      : fmt::format("\"{}\"", item.real());
  case kind::error:
    return fmt::format(
        R"({{"error":{{"code":{},"message":{}}}}})", to_json_string(escape_text(item.error_code())),
        to_json_string(escape_text(item.error_message(), whitespace_mode::preserved)));
  case kind::text:
  case kind::bytes:
    return to_json_string(item.string());
  default:
    break;
  }
  const bool is_map = item.type() == kind::map;
  std::string text = is_map ? "{" : "[";
  for (std::size_t i = 0; i < item.items().size(); ++i) {
    if (i > 0)
      text += ',';
    if (is_map)
      text += to_json_key(item[i++]) + ':';
    text += to_json(item[i]);
  }
  return text + (is_map ? '}' : ']');
}

void check_json(std::string_view text) {
  // The library treats a NUL byte as the end of the text.
  if (text.contains('\0'))
    throw std::invalid_argument{"invalid JSON: the line contains a NUL byte"};
  if (!json::accept(text))
    parse_json(text);
}

std::string parse_job_record(std::string_view text, sdk::job_options& options) {
  check_json(text);
  const json fields = parse_json(text, [](int depth, json::parse_event_t event,
                                          const json& parsed) {
    if (depth > max_record_depth)
      throw std::invalid_argument{fmt::format("nesting is deeper than {}", max_record_depth)};
    if (event == json::parse_event_t::value && parsed.is_number_float() &&
        std::abs(parsed.get<double>()) >= 0x1p63)
      throw std::invalid_argument{"a number is too large to represent exactly: put it in quotes"};
    return true;
  });
  if (!fields.is_object() || !fields.contains("payload"))
    throw std::invalid_argument{R"(a record must be an object with a "payload")"};
  for (const auto& [name, setting] : fields.items()) {
    if (name == "payload")
      continue;
    const job_option& option = find_job_option(name);
    std::vector<std::string> values;
    if (!setting.is_null())
      append_option_values(option, setting, values);
    if (!values.empty())
      apply_job_option(option, values, options);
  }
  const json& payload = fields["payload"];
  return payload.is_string() ? payload.get<std::string>() : payload.dump();
}

} // namespace troupe::cli
