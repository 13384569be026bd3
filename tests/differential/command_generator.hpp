#pragma once

#include "differential/argument_values.hpp"
#include "support/test_client.hpp"

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace troupe {

/// Generates random commands from the patterns. The same seed gives the same commands.
class command_generator {
public:
  explicit command_generator(std::uint64_t seed) : random_{seed} {}

  /// Returns one command, with those that must run just before and after it. Some get one fault: an
  /// invalid argument, a key of the wrong type, or a missing or extra argument.
  std::vector<test_command> generate_commands();

  std::string draw_key() { return draw_pool_key(pick_random(key_pools)); }
  std::size_t draw_below(std::size_t limit) { return random_() % limit; }
  bool is_one_in(std::size_t odds) { return draw_below(odds) == 0; }

private:
  using tokens = std::span<const std::string>;

  struct generated_argument {
    std::string text;
    const argument_kind* kind = nullptr;
    const key_pool* pool = nullptr;
    bool requires_pool_type = false;
  };

  template <class Item>
  const Item& pick_random(const std::vector<Item>& items) {
    return items[draw_below(items.size())];
  }

  void expand(tokens pattern);
  void expand_group(const std::string& opener, const std::vector<tokens>& alternatives);
  generated_argument expand_token(const std::string& token);
  std::string draw_argument(std::string_view name);
  std::string draw_pool_key(const key_pool& pool);

  /// Returns the setup commands that the fault requires.
  std::vector<test_command> inject_fault();

  std::mt19937_64 random_;
  std::vector<generated_argument> args_;
  generated_argument last_key_;
  std::size_t last_count_ = 0;
  bool in_bulk_ = false;
  bool injects_fault_ = false;
};

} // namespace troupe
