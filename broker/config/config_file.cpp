#include "broker/config/config_file.hpp"

#include "broker/config/text_file.hpp"
#include "store/command/inline_arguments.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include <glob.h>

namespace troupe {

namespace {

/// Expands a glob pattern, which may match no file. A literal path is returned as is, so that a
/// missing file is an error.
std::vector<std::string> find_matching_files(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos)
    return {pattern};
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  const absl::Cleanup release = [&] { ::globfree(&found); };
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// As in Redis, a relative path is resolved against the last preceding `dir` directive from a file.
std::filesystem::path get_include_base(const std::vector<directive>& earlier) {
  const auto last = std::find_if(earlier.rbegin(), earlier.rend(), [](const directive& entry) {
    return entry.name == "dir" && entry.values.size() == 1 && !entry.file.empty();
  });
  return last != earlier.rend() ? last->values[0] : "";
}

std::expected<void, error> append_expanded(const std::vector<directive>& directives,
                                           std::size_t depth, std::vector<directive>& expanded) {
  for (const directive& entry : directives) {
    if (entry.name != "include") {
      expanded.push_back(entry);
      continue;
    }
    if (entry.values.size() != 1)
      return entry.make_directive_error(
          fmt::format("expected one file or pattern, got {} values", entry.values.size()));
    if (depth == max_include_depth)
      return entry.make_directive_error(fmt::format(
          "files are nested more than {} deep; check for an include cycle", max_include_depth));
    for (const std::string& path :
         find_matching_files(get_include_base(expanded) / entry.values[0])) {
      auto included = read_directives(to_absolute_path(path));
      if (!included)
        return entry.make_directive_error(included.error().message());
      TRY(append_expanded(included.value(), depth + 1, expanded));
    }
  }
  return {};
}

std::expected<std::vector<directive>, error> parse_directives(text_file file,
                                                              const std::string& path) {
  std::vector<directive> directives;
  std::size_t line_number = 0;
  for (std::string& line : file.lines) {
    ++line_number;
    if (is_blank_or_comment(line))
      continue;
    std::vector<std::string_view> args;
    if (!split_inline_arguments(line, args))
      return make_error("{}:{}: a quote is not closed, or not followed by a space", path,
                        line_number);
    directives.push_back({absl::AsciiStrToLower(std::string{args[0]}),
                          {args.begin() + 1, args.end()},
                          path,
                          line_number});
  }
  return directives;
}

void append_directive_arg(std::string* line, const std::string& arg) {
  const auto is_plain = [](char byte) {
    return absl::ascii_isgraph(byte) && byte != '"' && byte != '\'' && byte != '\\';
  };
  if (!arg.empty() && std::ranges::all_of(arg, is_plain))
    *line += arg;
  else
    append_quoted(*line, arg);
}

} // namespace

std::expected<std::vector<directive>, error>
expand_includes(const std::vector<directive>& directives) {
  std::vector<directive> expanded;
  TRY(append_expanded(directives, 0, expanded));
  return expanded;
}

std::expected<std::vector<directive>, error> read_directives(const std::string& path) {
  return parse_directives(TRY(text_file::read(path)), path);
}

std::expected<std::vector<directive>, error> read_standard_input_directives() {
  const std::string name = "standard input";
  return parse_directives(TRY(text_file::read(*stdin, name)), name);
}

std::string format_directive(const std::vector<std::string>& args) {
  return absl::StrJoin(args, " ", append_directive_arg);
}

std::string to_absolute_path(const std::string& path) {
  if (path.empty())
    return path;
  return (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
}

} // namespace troupe
