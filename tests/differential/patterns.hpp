#pragma once

#include <string_view>
#include <vector>

namespace troupe {

/// The patterns of the generated commands. Tokens are separated by spaces, and are literals
/// except for these:
///
///   $list, $index    a key of a pool, or an argument of a kind: see argument_values.hpp
///   $key             a key of any pool
///   $same, $sibling  the last key again; some key of its pool
///   ( a | b )        one of them
///   [ a | b ]        one of them, or nothing
///   { a }            one to three times
///   *{ a }           the same, but sometimes enough to outgrow a packed collection
///   #{ a }           one to three times, after that number
///   ={ a }           as many times as the last #{ }
///   ;                starts a second command
///   !                as the first token: gets no fault, as it may have one already
///
/// Invariant: a key only ever holds the type of its pool, so that a command has no fault but the
/// one it is given. Whatever else is stored goes to the key `other`.
extern const std::vector<std::string_view> common_patterns;

/// Patterns that replace whole databases, and would leave few keys if they were common.
extern const std::vector<std::string_view> rare_patterns;

} // namespace troupe
