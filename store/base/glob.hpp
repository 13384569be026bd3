#pragma once

#include "store/base/error.hpp"

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace troupe {

enum class glob_step_kind : std::uint8_t { literal, byte_class, star, end };

/// One element of a compiled pattern. `?` is the class of all bytes, a class of one byte is a
/// literal, and consecutive stars are one.
struct glob_step {
  bool operator==(const glob_step&) const = default;

  glob_step_kind kind;
  /// Set for `literal`.
  char byte = 0;
  /// Set for `byte_class`: the first and last byte of each range, in unsigned order. Points into
  /// the `glob`.
  std::string_view ranges;
};

using glob_steps = boost::container::small_vector<glob_step, 16>;

/// A pattern in Redis's glob syntax: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape. Matching takes
/// time linear in the text.
///
/// As in Redis, an unclosed class ends with the pattern, a range may be reversed and compares
/// signed bytes, a last `\` stands for itself, and `**` does not match the empty text.
class glob {
public:
  /// The maximum length of a run between two stars that contains `?` or a class.
  static constexpr std::size_t max_wildcard_run = 128;

  static std::expected<glob, error> compile(std::string_view pattern);

  bool matches(std::string_view text) const {
    return text.size() >= min_match_size_ && (has_star_ || text.size() == min_match_size_) &&
           text.starts_with(literal_prefix()) && text.ends_with(literal_suffix()) &&
           (code_.size() == prefix_size_ + suffix_size_ || matches_runs(text));
  }

  /// The prefix and suffix of every match. They never overlap in a match.
  std::string_view literal_prefix() const { return {code_.data(), prefix_size_}; }
  std::string_view literal_suffix() const { return {code_.data() + prefix_size_, suffix_size_}; }

  /// The steps that match a text without its first `prefix_bytes` and last `suffix_bytes`, which
  /// must lie within the literal prefix and suffix. The last step is `end`, unless the list is
  /// truncated at `max_count`.
  glob_steps get_steps(std::size_t prefix_bytes, std::size_t suffix_bytes,
                       std::size_t max_count) const;

private:
  glob() = default;

  bool matches_runs(std::string_view text) const;

  /// The prefix, the suffix and the runs. There are no runs if only stars lie between the first
  /// two.
  std::string code_;
  std::uint32_t prefix_size_ = 0;
  std::uint32_t suffix_size_ = 0;
  std::uint32_t min_match_size_ = 0;
  bool has_star_ = false;
};

} // namespace troupe
