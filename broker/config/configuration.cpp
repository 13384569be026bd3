#include "broker/config/configuration.hpp"

#include "broker/config/config_file.hpp"
#include "broker/config/redis_directives.hpp"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

namespace troupe {

namespace {

/// Redis's default when its configuration file has no `save`.
constexpr std::string_view redis_save_rules = "3600 1 300 100 60 10000";

bool has_comment(const directive& line) {
  return !line.file.empty() && line.values.size() > 1 &&
         std::ranges::any_of(line.values, [](auto& value) { return value.starts_with('#'); });
}

error make_too_many_values_error() {
  return error{"this takes one value, in quotes if it has spaces"};
}

std::string_view get_hint(const directive& line) {
  if (line.file.empty() && line.values.size() > 1)
    return ". A configuration file goes before the options.";
  return has_comment(line) ? ". A comment needs a line of its own." : "";
}

std::expected<void, error>
apply_redis_directive(options& settings, const redis_directive& redis_spec, const directive& line) {
  // Any value is accepted, so a misplaced file name would be ignored.
  if (line.file.empty() && redis_spec.is_no_op() && line.values.size() > 1 &&
      line.name != "oom-score-adj-values" && line.name != "rdma-bind")
    return make_too_many_values_error();
  return redis_spec.set(settings, absl::StrJoin(line.values, " "));
}

std::expected<void, error> apply_option(options& settings, const option& spec,
                                        const directive& line) {
  std::string value = absl::StrJoin(line.values, " ");
  if (line.values.empty() && spec.name != "save")
    return error{"the value is missing"};
  if (spec.value.kind != option::value_kind::list && line.values.size() > 1)
    return make_too_many_values_error();
  if (spec.name == "save" && !value.empty())
    value = spec.value.get(settings) + ' ' + value;
  return spec.value.set(settings, value);
}

std::expected<void, error> apply_directive(options& settings, const directive& line) {
  if (line.name == "user") {
    settings.users.push_back(line);
    return {};
  }
  const option* spec = find_option(line.name);
  const redis_directive* redis_spec = find_redis_directive(line.name);
  if (spec == nullptr && redis_spec == nullptr) {
    // A line without values may be a password wrapped from the previous line, so it is not echoed.
    const bool can_echo_name = !line.values.empty() && !line.name.contains('=');
    return make_error("{}:{}: {} is not a directive; a line is a name, a space and a value",
                      line.file, line.line,
                      can_echo_name ? fmt::format("'{}'", line.name) : "this");
  }
  const auto result = spec != nullptr ? apply_option(settings, *spec, line)
                                      : apply_redis_directive(settings, *redis_spec, line);
  if (!result)
    return line.make_directive_error(result.error().message() + std::string{get_hint(line)});
  return {};
}

const directive* find_last_directive(const configuration& loaded, std::string_view name) {
  const auto found = std::find_if(loaded.directives.rbegin(), loaded.directives.rend(),
                                  [&](const directive& entry) { return entry.name == name; });
  return found != loaded.directives.rend() ? &*found : nullptr;
}

/// Resolves relative paths from configuration files against `dir`, which is Redis's working
/// directory.
std::expected<void, error> resolve_relative_paths(configuration& loaded) {
  options& settings = loaded.settings;
  if (find_last_directive(loaded, "dir") == nullptr)
    return {};
  for (const option& spec : get_all_options()) {
    const directive* line = find_last_directive(loaded, spec.name);
    if (spec.value.kind != option::value_kind::path || spec.name == "dir" || line == nullptr ||
        line->file.empty() || line->values[0].empty())
      continue;
    TRY(spec.value.set(settings, (std::filesystem::path{settings.dir} / line->values[0]).c_str()));
  }
  return {};
}

std::expected<void, error> apply_redis_compatibility(configuration& loaded) {
  options& settings = loaded.settings;
  const bool has_file = !settings.config_file.empty() ||
                        std::ranges::any_of(loaded.directives, [](const directive& line) {
                          return !line.file.empty();
                        });
  if (has_file && !settings.keep_log) {
    if (find_last_directive(loaded, "save") == nullptr)
      TRY(set_option(settings, "save", redis_save_rules));
    const directive& appendonly = *find_last_directive(loaded, "appendonly");
    if (!appendonly.file.empty() && find_last_directive(loaded, "volatile-jobs") == nullptr)
      settings.allows_volatile_jobs = false;
    loaded.warnings.push_back(
        appendonly
            .make_directive_error(
                settings.allows_volatile_jobs
                    ? "the log is off, so a crash can lose writes and jobs that were "
                      "acknowledged. Remove this to keep them."
                    : "the log is off, so a crash can lose acknowledged writes, and jobs "
                      "are rejected. Remove this to keep both, or add 'volatile-jobs yes'.")
            .message());
  }
  if (has_file && find_last_directive(loaded, "bind") == nullptr)
    loaded.warnings.emplace_back(
        "No bind directive is set, so the server listens only on 127.0.0.1");
  std::vector<std::string_view> no_op_names;
  no_op_names.reserve(settings.no_op_values.size());
  for (const auto& [name, value] : settings.no_op_values)
    no_op_names.emplace_back(name);
  if (!no_op_names.empty())
    loaded.warnings.push_back(
        fmt::format("These directives have no effect: {}", fmt::join(no_op_names, ", ")));
  return {};
}

} // namespace

std::expected<configuration, error> configuration::load(const std::string& file,
                                                        const std::vector<directive>& flags) {
  configuration loaded;
  loaded.settings.config_file = to_absolute_path(file);
  std::vector<directive> directives;
  if (!file.empty())
    directives = TRY(read_directives(loaded.settings.config_file));
  directives.append_range(flags);
  loaded.directives = TRY(expand_includes(directives));
  for (const directive& line : loaded.directives)
    TRY(apply_directive(loaded.settings, line));
  TRY(resolve_relative_paths(loaded));
  TRY(apply_redis_compatibility(loaded));
  return loaded;
}

} // namespace troupe
