#include "differential/reply_comparison.hpp"

#include "differential/argument_values.hpp"

#include <algorithm>
#include <cstdlib>

namespace troupe {
namespace {

/// Sorts groups of `width` items by their first item, and removes duplicates if `drop_duplicates`.
void sort_items(test_reply& reply, std::size_t width, bool drop_duplicates) {
  std::vector<std::vector<test_reply>> runs((reply.items.size() + width - 1) / width);
  for (std::size_t i = 0; i < reply.items.size(); ++i)
    runs[i / width].push_back(std::move(reply.items[i]));
  std::sort(runs.begin(), runs.end(),
            [](const auto& left, const auto& right) { return left[0].text < right[0].text; });
  if (drop_duplicates)
    runs.erase(std::unique(runs.begin(), runs.end()), runs.end());
  reply.items.clear();
  for (const auto& run : runs)
    reply.items.append_range(run);
}

/// Copies Redis's text of a score into `actual` if both parse to the same value. At full precision
/// Redis does not always print the shortest or the nearest digits.
void normalize_scores(const test_reply& expected, test_reply& actual) {
  constexpr std::size_t full_precision = 16;
  const auto& text = expected.text;
  const bool is_long =
      text.size() >= full_precision && text.find_last_not_of('0') + 1 >= full_precision;
  const double score = std::strtod(text.c_str(), nullptr);
  const auto is_zero = [](const std::string& value) { return value == "0" || value == "-0"; };
  if ((is_zero(text) && is_zero(actual.text)) ||
      (is_long && score != 0 && score == std::strtod(actual.text.c_str(), nullptr)))
    actual.text = text;
  for (std::size_t i = 0; i < std::min(expected.items.size(), actual.items.size()); ++i)
    normalize_scores(expected.items[i], actual.items[i]);
}

/// Clears the fields of XINFO and XPENDING that depend on the clock or on the storage layout.
void clear_unstable_stream_fields(test_reply& reply, bool is_pending_list) {
  const test_command unstable_fields =
      "radix-tree-keys radix-tree-nodes seen-time active-time idle inactive";
  auto& items = reply.items;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string label = i > 0 ? items[i - 1].text : "";
    auto& row = items[i].items;
    if (has_argument(unstable_fields, label) && items[i].text != "-1")
      items[i].text.clear();
    if (is_pending_list && row.size() >= 3 && row.end()[-2].type == ':')
      row.end()[-2].text.clear();
    clear_unstable_stream_fields(items[i], label == "pending");
  }
}

void normalize_reply(const test_command& command, test_reply& reply) {
  if (has_name_in(command, "KEYS HKEYS HVALS SMEMBERS SINTER SUNION SDIFF"))
    sort_items(reply, 1, false);
  if (has_name_in(command, "XINFO XPENDING"))
    clear_unstable_stream_fields(reply, has_name_in(command, "XPENDING"));
  if (has_name_in(command, "HGETALL"))
    sort_items(reply, 2, false);
  if (command.args[0].ends_with("SCAN") && reply.items.size() == 2) {
    const bool has_pairs =
        has_name_in(command, "HSCAN ZSCAN") && !has_argument(command, "NOVALUES");
    sort_items(reply.items[1], has_pairs ? 2 : 1, true);
  }
}

bool times_match(const test_command& command, std::int64_t expected, std::int64_t actual) {
  const std::int64_t units_per_second =
      has_name_in(command, "PTTL PEXPIRETIME HPTTL HPEXPIRETIME") ? 1000 : 1;
  const bool is_absolute = command.args[0].ends_with("TIME") &&
                           expected >= first_absolute_deadline_seconds * units_per_second;
  if (is_absolute || expected < 0 || actual < 0)
    return expected == actual;
  return std::abs(expected - actual) < time_to_live_step_seconds / 10 * units_per_second;
}

} // namespace

bool replies_match(const test_command& command, test_reply expected, test_reply actual) {
  if (expected == actual)
    return true;
  const auto is_same_time = [&](const test_reply& left, const test_reply& right) {
    return left.type == ':' && right.type == ':' &&
           times_match(command, left.integer(), right.integer());
  };
  if (has_name_in(command, "TTL PTTL EXPIRETIME PEXPIRETIME"))
    return is_same_time(expected, actual);
  if (has_name_in(command, "HTTL HPTTL HEXPIRETIME HPEXPIRETIME") && !expected.items.empty())
    return std::ranges::equal(expected.items, actual.items, is_same_time);
  // Encoding names are implementation-specific.
  if (has_argument(command, "ENCODING") && !expected.is_error())
    return have_same_shape(expected, actual);
  normalize_reply(command, expected);
  normalize_reply(command, actual);
  if (command.args[0].starts_with('Z') || command.args[0].starts_with("BZ"))
    normalize_scores(expected, actual);
  return expected == actual;
}

bool have_same_shape(const test_reply& left, const test_reply& right) {
  return left.type == right.type && left.is_nil == right.is_nil &&
         std::ranges::equal(left.items, right.items, have_same_shape);
}

bool has_name_in(const test_command& command, std::string_view names) {
  return has_argument(names, command.args[0]);
}

bool has_argument(const test_command& command, std::string_view arg) {
  return std::ranges::contains(command.args, arg);
}

} // namespace troupe
