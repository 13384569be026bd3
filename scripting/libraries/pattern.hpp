#pragma once

#include "scripting/interpreter.hpp"

#include <array>
#include <optional>

namespace troupe {

/// Matches a Lua 5.1 pattern against a string. The standard matcher can backtrack exponentially
/// without calling a hook; this one counts its steps, so that the script can be killed.
class pattern_matcher {
public:
  pattern_matcher(lua_State* lua, std::string_view text, std::string_view pattern)
      : lua_(lua), interpreter_(interpreter::from_state(lua)), text_(text), pattern_(pattern) {}

  /// Whether the pattern matches at exactly `start`. Raises an error if it is malformed.
  bool matches_at(std::size_t start);

  // Results of the last match.
  std::size_t end() const { return end_; }
  std::string_view matched() const { return text_.substr(start_, end_ - start_); }
  bool has_captures() const { return capture_count_ > 0; }
  /// `index` is zero-based. In a pattern without captures, index 0 is the whole match.
  void push_capture(int index) const;
  int push_captures() const;

private:
  static constexpr int max_captures = 32;
  static constexpr int max_depth = 1000;

  struct capture {
    enum { open, closed, position } state;
    std::size_t start;
    std::size_t size;
  };

  // `offset` is an index into the text, and `item` an index into the pattern.
  bool match(std::size_t offset, std::size_t item);
  bool match_items(std::size_t offset, std::size_t item);
  bool open_capture(std::size_t offset, std::size_t item);
  bool close_capture(std::size_t offset, std::size_t item);
  bool match_repetition(std::size_t offset, std::size_t item, std::size_t quantifier);
  bool match_balanced(std::size_t& offset, std::size_t& item) const;
  bool match_frontier(std::size_t offset, std::size_t& item) const;
  bool match_backreference(std::size_t& offset, std::size_t& item) const;
  std::size_t find_class_end(std::size_t item) const;
  bool match_character(std::size_t offset, std::size_t item, std::size_t item_end) const;
  bool set_contains(unsigned char character, std::size_t item, std::size_t item_end) const;
  char peek_pattern(std::size_t item) const {
    return item < pattern_.size() ? pattern_[item] : '\0';
  }

  lua_State* lua_;
  interpreter& interpreter_;
  std::string_view text_;
  std::string_view pattern_;
  std::array<capture, max_captures> captures_;
  int capture_count_ = 0;
  int depth_ = 0;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

} // namespace troupe
