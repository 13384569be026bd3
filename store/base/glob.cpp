#include "store/base/glob.hpp"

#include "store/base/packed.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>

namespace troupe {

namespace {

using byte_set = std::bitset<256>;

char take_byte(std::string_view& pattern) {
  const char byte = pattern[0];
  pattern.remove_prefix(1);
  return byte;
}

bool skip_byte(std::string_view& pattern, char expected) {
  return pattern.starts_with(expected) && take_byte(pattern) == expected;
}

/// Moves the characters up to the next wildcard into `literal`, without their escapes.
void take_literal(std::string_view& pattern, std::string& literal) {
  const auto is_special = [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; };
  for (;;) {
    const std::size_t literal_size = std::ranges::find_if(pattern, is_special) - pattern.begin();
    literal += pattern.substr(0, literal_size);
    pattern.remove_prefix(literal_size);
    if (!skip_byte(pattern, '\\'))
      return;
    literal += pattern.empty() ? '\\' : take_byte(pattern);
  }
}

/// Parses a character class, starting after its `[`.
byte_set take_class(std::string_view& pattern) {
  const bool negated = skip_byte(pattern, '^');
  byte_set members;
  while (!pattern.empty() && !skip_byte(pattern, ']')) {
    const bool escaped = pattern.size() > 1 && skip_byte(pattern, '\\');
    const auto from = static_cast<signed char>(take_byte(pattern));
    const bool is_range = !escaped && pattern.size() > 1 && skip_byte(pattern, '-');
    const auto to = is_range ? static_cast<signed char>(take_byte(pattern)) : from;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): ranges do compare signed bytes.
    for (int byte = std::min(from, to); byte <= std::max(from, to); ++byte)
      members.set(static_cast<unsigned char>(byte));
  }
  return negated ? ~members : members;
}

// A step matches one character. It is a packed string of ranges, each its first and last byte.

constexpr std::string_view any_byte_step{"\2\0\xff", 3};

void add_step(std::string& steps, const byte_set& members) {
  std::string ranges;
  for (std::size_t byte = 0; byte < members.size(); ++byte) {
    if (members[byte] && byte > 0 && members[byte - 1])
      ranges.back() = static_cast<char>(byte);
    else if (members[byte])
      ranges.append(2, static_cast<char>(byte));
  }
  if (ranges.empty())
    ranges = {'\1', '\0'}; // Matches nothing, and keeps every step longer than a literal byte.
  steps.resize(steps.size() + packed_size(ranges));
  put_packed(steps.data() + steps.size() - packed_size(ranges), ranges);
}

void add_steps(std::string& steps, std::string_view literal) {
  for (const char byte : literal)
    steps += {'\2', byte, byte};
}

bool take_step(const char*& steps, unsigned char byte) {
  const std::string_view ranges = take_packed(steps);
  for (std::size_t offset = 0; offset < ranges.size(); offset += 2)
    if (byte <= static_cast<unsigned char>(ranges[offset + 1]))
      return byte >= static_cast<unsigned char>(ranges[offset]);
  return false;
}

/// A part of a pattern without stars. `code` holds its steps, or its `length` bytes if it is
/// literal.
struct run {
  static run take(const char*& from) {
    const std::size_t length = take_varint(from);
    return {length, take_packed(from)};
  }

  void append_to(std::string& runs) const {
    const std::size_t start = runs.size();
    runs.resize(start + varint_size(length) + packed_size(code));
    put_packed(put_varint(&runs[start], length), code);
  }

  /// Whether its steps match the `length` characters at `text`.
  bool matches_at(const char* text) const {
    const char* steps = code.data();
    return std::all_of(text, text + length, [&](char byte) { return take_step(steps, byte); });
  }

  /// Removes `text` up to the end of the first match, if there is one.
  bool skip_past_match(std::string_view& text) const {
    if (code.size() == length && text.size() <= 64) { // `memmem` starts by filling a table.
      const std::size_t found = text.find(code);
      text.remove_prefix(found != std::string_view::npos ? found + length : 0);
      return found != std::string_view::npos;
    }
    if (code.size() == length) {
      const void* found = memmem(text.data(), text.size(), code.data(), length);
      if (found != nullptr)
        text = {static_cast<const char*>(found) + length, text.end()};
      return found != nullptr;
    }
    // Shift-and: bit i of `matched` says that the first i + 1 steps match up to here.
    static_assert(glob::max_wildcard_run <= 128);
    std::array<__uint128_t, 256> accepting;
    byte_set seen;
    __uint128_t matched = 0;
    while (!text.empty()) {
      const auto byte = static_cast<unsigned char>(take_byte(text));
      if (!seen[byte]) {
        seen.set(byte);
        accepting[byte] = 0;
        const char* steps = code.data();
        for (std::size_t step = 0; step < length; ++step)
          accepting[byte] |= __uint128_t{take_step(steps, byte)} << step;
      }
      matched = (matched << 1 | 1) & accepting[byte];
      if (matched >> (length - 1) != 0)
        return true;
    }
    return false;
  }

  std::size_t length;
  std::string_view code;
};

/// The pattern up to its next star: `steps` up to the last wildcard, and then `literal`.
struct parsed_run {
  explicit parsed_run(std::string_view& pattern) {
    for (take_literal(pattern, literal); !pattern.empty() && pattern[0] != '*';
         take_literal(pattern, literal)) {
      make_literal_steps();
      if (take_byte(pattern) == '?')
        steps += any_byte_step;
      else
        add_step(steps, take_class(pattern));
      ++step_count;
    }
  }

  void make_literal_steps() {
    add_steps(steps, literal);
    step_count += literal.size();
    literal.clear();
  }

  std::string steps;
  std::size_t step_count = 0;
  std::string literal;
};

} // namespace

std::expected<glob, error> glob::compile(std::string_view pattern) {
  glob compiled;
  const bool is_single_star = pattern == "*";
  take_literal(pattern, compiled.code_);
  compiled.prefix_size_ = compiled.code_.size();

  // The first run is anchored after the prefix, and the last before the suffix.
  std::string runs;
  std::size_t length = 0;
  const auto add = [&](run next) {
    next.append_to(runs);
    length += next.length;
  };
  parsed_run last{pattern};
  compiled.has_star_ = !pattern.empty();
  if (compiled.has_star_) {
    last.make_literal_steps();
    add({last.step_count, last.steps});
  }
  while (skip_byte(pattern, '*')) {
    last = parsed_run{pattern};
    if (pattern.empty())
      break;
    if (last.step_count + last.literal.size() > max_wildcard_run && last.step_count > 0)
      return make_error(
          "pattern is too complex: a part between two stars that contains '?' or '[' matches {} "
          "characters, but may match at most {} characters",
          last.step_count + last.literal.size(), max_wildcard_run);
    if (last.step_count > 0) {
      last.make_literal_steps();
      add({last.step_count, last.steps});
    } else if (!last.literal.empty()) {
      add({last.literal.size(), last.literal});
    }
  }
  compiled.suffix_size_ = last.literal.size();
  compiled.code_ += last.literal;
  compiled.min_match_size_ = std::max<std::size_t>(compiled.code_.size() + length + last.step_count,
                                                   compiled.has_star_ && !is_single_star);
  if (length + last.step_count > 0) {
    run{last.step_count, last.steps}.append_to(compiled.code_);
    compiled.code_ += runs;
  }
  compiled.code_.shrink_to_fit();
  return compiled;
}

glob_steps glob::get_steps(std::size_t prefix_bytes, std::size_t suffix_bytes,
                           std::size_t max_count) const {
  glob_steps steps;
  const auto add_step = [&](glob_step_kind kind, char byte = 0, std::string_view ranges = {}) {
    if (steps.size() < max_count)
      steps.emplace_back(kind, byte, ranges);
  };
  const auto add_literal = [&](std::string_view literal) {
    for (const char byte : literal.substr(0, max_count))
      add_step(glob_step_kind::literal, byte);
  };
  const auto add_run = [&](run next) {
    if (next.code.size() == next.length)
      return add_literal(next.code);
    for (const char* code = next.code.data();
         code != next.code.end() && steps.size() < max_count;) {
      const std::string_view ranges = take_packed(code);
      if (ranges.size() == 2 && ranges[0] == ranges[1])
        add_step(glob_step_kind::literal, ranges[0]);
      else
        add_step(glob_step_kind::byte_class, 0, ranges);
    }
  };

  add_literal(literal_prefix().substr(prefix_bytes));
  const char* runs = code_.data() + prefix_size_ + suffix_size_;
  const char* const runs_end = code_.data() + code_.size();
  const run last = runs != runs_end ? run::take(runs) : run{};
  if (has_star_) {
    do {
      if (runs != runs_end)
        add_run(run::take(runs));
      add_step(glob_step_kind::star);
    } while (runs != runs_end && steps.size() < max_count);
  }
  add_run(last);
  add_literal(literal_suffix().substr(0, suffix_size_ - suffix_bytes));
  add_step(glob_step_kind::end);
  return steps;
}

bool glob::matches_runs(std::string_view text) const {
  const char* runs = code_.data() + prefix_size_ + suffix_size_;
  const run last = run::take(runs);
  text = {text.begin() + prefix_size_, text.end() - suffix_size_ - last.length};
  if (!last.matches_at(text.end()))
    return false;
  if (!has_star_)
    return true;
  const run first = run::take(runs);
  if (!first.matches_at(text.begin()))
    return false;
  text.remove_prefix(first.length);
  // The earliest match of each run leaves the most text for the others, so none is tried twice.
  while (runs != code_.data() + code_.size())
    if (!run::take(runs).skip_past_match(text))
      return false;
  return true;
}

} // namespace troupe
