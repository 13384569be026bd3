#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe::sdk {

/// A command's name and arguments: `command{"SET", key, 7, "PX", 5s}`. An argument is a string of
/// any bytes, a number, a duration (sent in milliseconds) or a vector of those.
class command {
public:
  template <class... Arguments>
  command(std::string_view name, Arguments&&... arguments) {
    args_.reserve(4 + sizeof...(arguments)); // Spare capacity for two options.
    add(name, std::forward<Arguments>(arguments)...);
  }

  template <class... Arguments>
  command& add(Arguments&&... arguments) {
    (add_argument(std::forward<Arguments>(arguments)), ...);
    return *this;
  }

  /// The name, followed by the arguments.
  const std::vector<std::string>& words() const { return args_; }

private:
  template <class Text>
    requires std::constructible_from<std::string, Text>
  void add_argument(Text&& text) {
    args_.emplace_back(std::forward<Text>(text));
  }

  template <class Number>
    requires std::floating_point<Number> || (std::integral<Number> && !std::same_as<Number, char>)
  void add_argument(Number number) {
    std::array<char, 48> digits{};
    args_.emplace_back(digits.data(),
                       std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  void add_argument(std::chrono::milliseconds duration) { add_argument(duration.count()); }

  template <class Item>
  void add_argument(const std::vector<Item>& items) {
    for (const Item& item : items)
      add_argument(item);
  }

  std::vector<std::string> args_;
};

} // namespace troupe::sdk
