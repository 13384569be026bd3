#include "broker/commands/keys/sort_order.hpp"

#include "store/base/numbers.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdlib>

namespace troupe {

namespace {

/// `sort_key` is an order-preserving prefix of the weight, which decides most comparisons.
struct sort_entry {
  std::uint64_t sort_key;
  std::size_t index;
};

/// Accepts everything that `strtod` accepts, including leading spaces and the empty string.
std::expected<double, error> parse_weight(std::string_view text) {
  if (const auto value = to_double(text)) [[likely]]
    return *value;
  const std::string terminated{text};
  char* end = nullptr;
  errno = 0;
  const double weight = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || errno == ERANGE || std::isnan(weight))
    return error{"One or more scores can't be converted into double"};
  return weight;
}

std::uint64_t encode_number_sort_key(double weight) {
  const auto bits = std::bit_cast<std::uint64_t>(weight + 0.0); // Normalizes -0.0 to 0.0.
  return weight < 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

/// Encodes the first seven bytes of `text`. `nullopt` sorts first.
std::uint64_t encode_text_sort_key(std::optional<std::string_view> text) {
  if (!text)
    return 0;
  std::array<char, 8> prefix{1};
  put(prefix.data() + 1, text->substr(0, 7));
  return std::byteswap(load<std::uint64_t>(prefix.data()));
}

} // namespace

std::expected<void, error> sort_items(const command_context& context, sort_order& order,
                                      std::vector<std::string_view>& items, std::size_t first,
                                      std::size_t count) {
  const bool has_text_weights = order.as_text && order.by;
  std::vector<std::string_view> texts;
  std::vector<sort_entry> entries;
  entries.reserve(items.size());
  for (const std::string_view item : items) {
    const auto weight = order.by ? TRY(order.by->look_up_value(context, item)) : item;
    const std::uint64_t sort_key =
        order.as_text ? encode_text_sort_key(weight)
                      : encode_number_sort_key(weight ? TRY(parse_weight(*weight)) : 0);
    entries.push_back({order.descending ? ~sort_key : sort_key, entries.size()});
    if (has_text_weights)
      texts.push_back(weight.value_or(""));
  }

  const std::vector<std::string_view>& tie_breakers = has_text_weights ? texts : items;
  const auto is_ordered_before = [&](const sort_entry& left, const sort_entry& right) {
    if (left.sort_key != right.sort_key) [[likely]]
      return left.sort_key < right.sort_key;
    const int difference = tie_breakers[left.index].compare(tie_breakers[right.index]);
    return difference != 0 ? (difference < 0) != order.descending : left.index < right.index;
  };
  const auto begin = entries.begin() + first;
  const auto end = begin + count;
  std::nth_element(entries.begin(), end, entries.end(), is_ordered_before);
  if (first > 0)
    std::nth_element(entries.begin(), begin, end, is_ordered_before);
  boost::sort::pdqsort_branchless(begin, end, is_ordered_before);

  std::vector<std::string_view> selected(count);
  std::transform(begin, end, selected.begin(),
                 [&](const sort_entry& sorted) { return items[sorted.index]; });
  items = std::move(selected);
  return {};
}

} // namespace troupe
