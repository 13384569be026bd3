#include "store/command/syntax.hpp"

#include "store/base/expect.hpp"

#include <algorithm>

namespace troupe {

namespace {

using node_kind = syntax_node::kind;

bool consume_token(std::string_view& rest, std::string_view token) {
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ')));
  if (!rest.starts_with(token))
    return false;
  rest.remove_prefix(token.size());
  return true;
}

syntax_node simplify_group(syntax_node group) {
  if (group.parts.size() != 1)
    return group;
  syntax_node single_part = std::move(group.parts[0]);
  single_part.repeats |= group.repeats;
  return single_part;
}

syntax_node parse_sequence(std::string_view& rest);

/// Parses the contents of brackets, in which `|` separates sequences.
syntax_node parse_group(std::string_view& rest, std::string_view closing) {
  syntax_node choice{.form = node_kind::choice};
  do
    choice.parts.push_back(simplify_group(parse_sequence(rest)));
  while (consume_token(rest, "|"));
  expect(consume_token(rest, closing), "brackets in a command's syntax match");
  return simplify_group(std::move(choice));
}

/// Turns `a b [a b ...]` into one repeating part. Returns false if `repetition` repeats something
/// else.
bool fold_repetition(syntax_node& sequence, syntax_node& repetition) {
  const bool is_sequence = repetition.form == node_kind::sequence;
  const std::size_t length = is_sequence ? repetition.parts.size() : 1;
  if (!repetition.repeats || sequence.parts.size() < length)
    return false;
  const auto first = sequence.parts.end() - static_cast<std::ptrdiff_t>(length);
  if (first->optional || first->text != (is_sequence ? repetition.parts[0] : repetition).text)
    return false;
  sequence.parts.erase(first, sequence.parts.end());
  return true;
}

syntax_node parse_sequence(std::string_view& rest) {
  syntax_node sequence;
  for (;;) {
    if (consume_token(rest, "...")) {
      sequence.repeats = true;
    } else if (consume_token(rest, "<")) {
      sequence.parts.push_back(parse_group(rest, ">"));
    } else if (consume_token(rest, "[")) {
      syntax_node group = parse_group(rest, "]");
      group.optional = !fold_repetition(sequence, group);
      sequence.parts.push_back(std::move(group));
    } else if (const auto text = rest.substr(0, rest.find_first_of(" |[]<>")); !text.empty()) {
      const bool literal = text[0] >= 'A' && text[0] <= 'Z';
      sequence.parts.push_back(
          {.form = literal ? node_kind::keyword : node_kind::value, .text = text});
      rest.remove_prefix(text.size());
    } else {
      return sequence;
    }
  }
}

} // namespace

syntax_node parse_syntax(std::string_view syntax) {
  syntax_node sequence = parse_sequence(syntax);
  expect(syntax.empty(), "a choice in a command's syntax is inside brackets");
  return sequence;
}

arity_bounds get_arity_bounds(const syntax_node& node) {
  if (node.optional)
    return {0, false};
  arity_bounds total{node.parts.empty() && node.form != node_kind::sequence ? 1 : 0, !node.repeats};
  for (const syntax_node& part : node.parts) {
    const arity_bounds part_count = get_arity_bounds(part);
    total.is_exact &= part_count.is_exact;
    if (node.form == node_kind::sequence || &part == node.parts.data()) {
      total.min_count += part_count.min_count;
    } else {
      total.is_exact &= part_count.min_count == total.min_count;
      total.min_count = std::min(total.min_count, part_count.min_count);
    }
  }
  return total;
}

void collect_options(const syntax_node& node, std::vector<option_arity>& options) {
  bool follows_keyword = false;
  for (const syntax_node& part : node.parts) {
    if (follows_keyword && part.form == node_kind::value && !part.optional) {
      ++options.back().value_count;
      continue;
    }
    follows_keyword =
        node.form == node_kind::sequence && part.form == node_kind::keyword && !part.optional;
    if (follows_keyword)
      options.push_back({part.text});
    collect_options(part, options);
  }
}

} // namespace troupe
