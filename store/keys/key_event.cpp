#include "store/keys/key_event.hpp"

namespace troupe {

namespace {

/// In the order of the bits of `event_class`.
constexpr std::string_view class_letters = "g$lshzxetdnm";
constexpr std::size_t classes_in_all = class_letters.find('n');
constexpr std::uint16_t all_classes = (1U << classes_in_all) - 1;

} // namespace

std::expected<event_selection, error> event_selection::parse(std::string_view letters) {
  event_selection selected;
  for (const char letter : letters) {
    if (const std::size_t bit = class_letters.find(letter); bit != std::string_view::npos)
      selected.classes |= 1U << bit;
    else if (letter == 'A')
      selected.classes |= all_classes;
    else if (letter == 'K')
      selected.by_key = true;
    else if (letter == 'E')
      selected.by_event = true;
    else
      return error{"Invalid event class character. Use 'Ag$lshzxeKEtmdn'."};
  }
  return selected;
}

std::string event_selection::letters() const {
  const bool all = (classes & all_classes) == all_classes;
  std::string text = all ? "A" : "";
  for (std::size_t bit = all ? classes_in_all : 0; bit < class_letters.find('m'); ++bit)
    if ((classes >> bit & 1) != 0)
      text += class_letters[bit];
  const bool misses = (classes & static_cast<std::uint16_t>(event_class::key_miss)) != 0;
  return text + (by_key ? "K" : "") + (by_event ? "E" : "") + (misses ? "m" : "");
}

} // namespace troupe
