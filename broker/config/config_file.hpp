#pragma once

#include "broker/config/directive.hpp"

// The syntax of redis.conf.

namespace troupe {

constexpr std::size_t max_include_depth = 16;

/// Replaces each `include` with the directives of the files that it names.
std::expected<std::vector<directive>, error>
expand_includes(const std::vector<directive>& directives);

/// Returns a file's directives in order, without expanding includes.
std::expected<std::vector<directive>, error> read_directives(const std::string& path);
std::expected<std::vector<directive>, error> read_standard_input_directives();

/// Formats `args` as a configuration line, quoting them where needed.
std::string format_directive(const std::vector<std::string>& args);

/// Resolves `path` against the working directory and removes `.`, `..` and a trailing slash. An
/// empty path stays empty.
std::string to_absolute_path(const std::string& path);

} // namespace troupe
