#include "differential/command_generator.hpp"

#include "differential/patterns.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

constexpr std::size_t keys_per_pool = 3;
constexpr std::size_t bulk_member_count = 400;

bool opens_group(const std::string& token) {
  return token == "(" || token == "[" || token.ends_with('{');
}

/// Consumes a group from `pattern`, which starts after the opening token, and returns its
/// alternatives.
auto take_alternatives(std::span<const std::string>& pattern) {
  std::vector<std::span<const std::string>> alternatives;
  std::size_t size = 0;
  for (int depth = 1; depth > 0;) {
    const auto& token = pattern[size];
    if (opens_group(token))
      ++depth;
    else if (token == ")" || token == "]" || token == "}")
      --depth;
    if (depth == 0 || (depth == 1 && token == "|")) {
      alternatives.push_back(pattern.first(size));
      pattern = pattern.subspan(std::exchange(size, 0) + 1);
    } else {
      ++size;
    }
  }
  return alternatives;
}

test_command make_create_command(const key_pool& pool, const std::string& key) {
  test_command command(pool.create_command);
  command.args.insert(command.args.begin() + 1, key);
  return command;
}

} // namespace

std::vector<test_command> command_generator::generate_commands() {
  args_.clear();
  const auto pattern = pick_random(is_one_in(150) ? rare_patterns : common_patterns);
  const bool is_exempt = pattern.starts_with('!');
  injects_fault_ = !is_exempt && is_one_in(6);
  expand(test_command(pattern.substr(is_exempt ? 1 : 0)).args);
  auto commands = injects_fault_ ? inject_fault() : std::vector<test_command>{};
  commands.emplace_back("");
  for (const auto& arg : args_) {
    if (arg.text == ";")
      commands.emplace_back("");
    else
      commands.back().args.push_back(arg.text);
  }
  return commands;
}

void command_generator::expand(tokens pattern) {
  while (!pattern.empty()) {
    const auto& token = pattern.front();
    pattern = pattern.subspan(1);
    if (opens_group(token))
      expand_group(token, take_alternatives(pattern));
    else
      args_.push_back(expand_token(token));
  }
}

void command_generator::expand_group(const std::string& opener,
                                     const std::vector<tokens>& alternatives) {
  std::size_t repeat_count = 1 + draw_below(3);
  if (opener == "(") {
    repeat_count = 1;
  } else if (opener == "[") {
    repeat_count = draw_below(2);
  } else if (opener == "={") {
    repeat_count = last_count_;
  } else if (opener == "#{") {
    last_count_ = repeat_count;
    args_.push_back({std::to_string(repeat_count), &argument_kinds.at("count")});
  } else if (opener == "*{" && is_one_in(8)) {
    repeat_count = 20 + draw_below(300);
    in_bulk_ = true;
  }
  for (std::size_t i = 0; i < repeat_count; ++i)
    expand(pick_random(alternatives));
  in_bulk_ = false;
}

command_generator::generated_argument command_generator::expand_token(const std::string& token) {
  if (!token.starts_with('$'))
    return {token};
  const auto name = std::string_view{token}.substr(1);
  if (name == "same")
    return last_key_;
  if (name == "sibling")
    return {.text = draw_pool_key(*last_key_.pool), .pool = last_key_.pool};
  if (name == "key") {
    const auto& pool = pick_random(key_pools);
    return last_key_ = {.text = draw_pool_key(pool), .pool = &pool};
  }
  if (const auto pool = std::ranges::find(key_pools, name, &key_pool::name);
      pool != key_pools.end())
    return last_key_ = {.text = draw_pool_key(*pool), .pool = &*pool, .requires_pool_type = true};
  return {draw_argument(name), &argument_kinds.at(name)};
}

std::string command_generator::draw_argument(std::string_view name) {
  if (name == "seconds" || name == "millis") {
    const auto seconds = (1 + draw_below(5'000'000)) * time_to_live_step_seconds;
    return std::to_string(name == "millis" ? seconds * 1000 : seconds);
  }
  if (name == "member" && (in_bulk_ ? !is_one_in(20) : is_one_in(6)))
    return fmt::format("m{}", draw_below(bulk_member_count));
  const auto& kind = argument_kinds.at(name);
  // A command may reject an edge value, which would be a second fault.
  std::string text = pick_random(
      !injects_fault_ && is_one_in(in_bulk_ ? 200 : 10) ? kind.edge_values : kind.typical_values);
  for (auto position = text.find('~'); position != std::string::npos; position = text.find('~'))
    text.replace(position, 1, std::to_string(draw_below(1'000'000)));
  return text;
}

std::string command_generator::draw_pool_key(const key_pool& pool) {
  return fmt::format("{}:{}", pool.name, draw_below(keys_per_pool));
}

std::vector<test_command> command_generator::inject_fault() {
  std::vector<generated_argument*> targets;
  for (auto& arg : args_)
    if (arg.requires_pool_type || (arg.kind != nullptr && !arg.kind->invalid_values.empty()))
      targets.push_back(&arg);
  generated_argument* target = targets.empty() || is_one_in(4) ? nullptr : pick_random(targets);

  if (target != nullptr && target->requires_pool_type) {
    target->text = "other";
    return {test_command("DEL other"), make_create_command(pick_random(key_pools), "other")};
  }

  // Whether a missing key or a bad argument is detected first is not compared, so the key exists.
  std::vector<test_command> setup_commands;
  if (args_.size() > 1 && args_[1].pool != nullptr)
    setup_commands.push_back(make_create_command(*args_[1].pool, args_[1].text));
  if (target != nullptr)
    target->text = pick_random(target->kind->invalid_values);
  else if (args_.size() > 1 && is_one_in(2))
    args_.pop_back();
  else
    args_.push_back({"surplus"});
  return setup_commands;
}

} // namespace troupe
