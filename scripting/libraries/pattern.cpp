#include "scripting/libraries/pattern.hpp"

#include <absl/strings/ascii.h>

namespace troupe {

namespace {

/// Returns true if the class `%name` contains `character`.
bool class_contains(unsigned char character, unsigned char name) {
  const auto apply_negation = [&](bool member) { return member != absl::ascii_isupper(name); };
  switch (absl::ascii_tolower(name)) {
  case 'a':
    return apply_negation(absl::ascii_isalpha(character));
  case 'c':
    return apply_negation(absl::ascii_iscntrl(character));
  case 'd':
    return apply_negation(absl::ascii_isdigit(character));
  case 'l':
    return apply_negation(absl::ascii_islower(character));
  case 'p':
    return apply_negation(absl::ascii_ispunct(character));
  case 's':
    return apply_negation(absl::ascii_isspace(character));
  case 'u':
    return apply_negation(absl::ascii_isupper(character));
  case 'w':
    return apply_negation(absl::ascii_isalnum(character));
  case 'x':
    return apply_negation(absl::ascii_isxdigit(character));
  case 'z':
    return apply_negation(character == 0);
  default:
    return character == name;
  }
}

} // namespace

bool pattern_matcher::matches_at(std::size_t start) {
  capture_count_ = 0;
  start_ = start;
  return match(start, 0);
}

bool pattern_matcher::match(std::size_t offset, std::size_t item) {
  if (++depth_ > max_depth)
    raise_error(lua_, "pattern too complex");
  const bool matched = match_items(offset, item);
  --depth_;
  return matched;
}

bool pattern_matcher::match_items(std::size_t offset, std::size_t item) {
  for (bool item_matched = true; item_matched;) {
    interpreter_.charge_steps(lua_);
    if (item == pattern_.size() || (item + 1 == pattern_.size() && pattern_[item] == '$')) {
      end_ = offset;
      return item == pattern_.size() || offset == text_.size();
    }
    if (pattern_[item] == '(')
      return open_capture(offset, item + 1);
    if (pattern_[item] == ')')
      return close_capture(offset, item + 1);

    const char escaped = pattern_[item] == '%' ? peek_pattern(item + 1) : '\0';
    if (escaped == 'b') {
      item_matched = match_balanced(offset, item);
    } else if (escaped == 'f') {
      item_matched = match_frontier(offset, item);
    } else if (absl::ascii_isdigit(escaped)) {
      item_matched = match_backreference(offset, item);
    } else {
      const std::size_t after = find_class_end(item);
      const char quantifier = peek_pattern(after);
      if (quantifier == '*' || quantifier == '+' || quantifier == '-' || quantifier == '?')
        return match_repetition(offset, item, after);
      item_matched = match_character(offset++, item, after);
      item = after;
    }
  }
  return false;
}

bool pattern_matcher::match_repetition(std::size_t offset, std::size_t item,
                                       std::size_t quantifier) {
  const char kind = pattern_[quantifier];
  if (kind == '-') {
    while (!match(offset, quantifier + 1))
      if (!match_character(offset++, item, quantifier))
        return false;
    return true;
  }
  const std::size_t min_count = kind == '+' ? 1 : 0;
  const std::size_t max_count = kind == '?' ? 1 : SIZE_MAX;
  std::size_t count = 0;
  while (count < max_count && match_character(offset + count, item, quantifier))
    ++count;
  interpreter_.charge_steps(lua_, count);
  for (++count; count-- > min_count;)
    if (match(offset + count, quantifier + 1))
      return true;
  return false;
}

bool pattern_matcher::open_capture(std::size_t offset, std::size_t item) {
  if (capture_count_ == max_captures)
    raise_error(lua_, "too many captures");
  const bool is_position = peek_pattern(item) == ')';
  captures_[capture_count_++] = {is_position ? capture::position : capture::open, offset, 0};
  if (match(offset, is_position ? item + 1 : item))
    return true;
  --capture_count_;
  return false;
}

bool pattern_matcher::close_capture(std::size_t offset, std::size_t item) {
  int index = capture_count_ - 1;
  while (index >= 0 && captures_[index].state != capture::open)
    --index;
  if (index < 0)
    raise_error(lua_, "invalid pattern capture");
  capture& innermost = captures_[index];
  innermost = {capture::closed, innermost.start, offset - innermost.start};
  if (match(offset, item))
    return true;
  innermost.state = capture::open;
  return false;
}

bool pattern_matcher::match_balanced(std::size_t& offset, std::size_t& item) const {
  item += 4;
  if (item > pattern_.size())
    raise_error(lua_, "unbalanced pattern");
  const char opening = pattern_[item - 2];
  const char closing = pattern_[item - 1];
  if (offset == text_.size() || text_[offset] != opening)
    return false;
  ++offset;
  std::size_t unclosed = 1;
  for (; unclosed > 0 && offset < text_.size(); ++offset) {
    interpreter_.charge_steps(lua_);
    if (text_[offset] == closing)
      --unclosed;
    else if (text_[offset] == opening)
      ++unclosed;
  }
  return unclosed == 0;
}

bool pattern_matcher::match_frontier(std::size_t offset, std::size_t& item) const {
  const std::size_t set = item + 2;
  if (peek_pattern(set) != '[')
    raise_error(lua_, "missing '[' after '%f' in pattern");
  item = find_class_end(set);
  return !set_contains(offset > 0 ? text_[offset - 1] : '\0', set, item) &&
         set_contains(offset < text_.size() ? text_[offset] : '\0', set, item);
}

bool pattern_matcher::match_backreference(std::size_t& offset, std::size_t& item) const {
  const int index = pattern_[item + 1] - '1';
  if (index < 0 || index >= capture_count_ || captures_[index].state == capture::open)
    raise_error(lua_, "invalid capture index");
  const capture& referenced = captures_[index];
  interpreter_.charge_steps(lua_, referenced.size);
  const bool same =
      referenced.state == capture::closed &&
      text_.substr(offset).starts_with(text_.substr(referenced.start, referenced.size));
  offset += referenced.size;
  item += 2;
  return same;
}

std::size_t pattern_matcher::find_class_end(std::size_t item) const {
  if (pattern_[item] == '%' && item + 1 == pattern_.size())
    raise_error(lua_, "malformed pattern (ends with '%')");
  if (pattern_[item] != '[')
    return item + (pattern_[item] == '%' ? 2 : 1);
  const std::size_t first = item + (peek_pattern(item + 1) == '^' ? 2 : 1);
  for (std::size_t offset = first; offset < pattern_.size();
       offset += pattern_[offset] == '%' ? 2 : 1)
    if (pattern_[offset] == ']' && offset > first)
      return offset + 1;
  raise_error(lua_, "malformed pattern (missing ']')");
}

bool pattern_matcher::match_character(std::size_t offset, std::size_t item,
                                      std::size_t item_end) const {
  if (offset >= text_.size())
    return false;
  if (pattern_[item] == '%')
    return class_contains(text_[offset], pattern_[item + 1]);
  if (pattern_[item] == '[')
    return set_contains(text_[offset], item, item_end);
  return pattern_[item] == '.' || pattern_[item] == text_[offset];
}

bool pattern_matcher::set_contains(unsigned char character, std::size_t item,
                                   std::size_t item_end) const {
  interpreter_.charge_steps(lua_, item_end - item);
  const bool negated = pattern_[item + 1] == '^';
  const std::size_t closing = item_end - 1;
  for (std::size_t offset = item + (negated ? 2 : 1); offset < closing; ++offset) {
    const unsigned char low = pattern_[offset];
    bool member = character == low;
    if (low == '%')
      member = class_contains(character, pattern_[++offset]);
    else if (offset + 2 < closing && pattern_[offset + 1] == '-')
      member = character <= static_cast<unsigned char>(pattern_[offset += 2]) && character >= low;
    if (member)
      return !negated;
  }
  return negated;
}

void pattern_matcher::push_capture(int index) const {
  if (index == 0 && !has_captures())
    push_text(lua_, matched());
  else if (index >= capture_count_)
    raise_error(lua_, "invalid capture index");
  else if (const capture& captured = captures_[index]; captured.state == capture::open)
    raise_error(lua_, "unfinished capture");
  else if (captured.state == capture::position)
    push_number(lua_, captured.start + 1);
  else
    push_text(lua_, text_.substr(captured.start, captured.size));
}

int pattern_matcher::push_captures() const {
  const int count = has_captures() ? capture_count_ : 1;
  luaL_checkstack(lua_, count, "too many captures");
  for (int index = 0; index < count; ++index)
    push_capture(index);
  return count;
}

} // namespace troupe
