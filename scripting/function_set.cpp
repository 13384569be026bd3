#include "scripting/function_set.hpp"

#include "scripting/registration.hpp"
#include "store/base/bytes.hpp"

namespace troupe {

namespace {

std::expected<std::string_view, error> parse_library_name(const shebang& line) {
  constexpr std::string_view prefix = "NAME=";
  std::optional<std::string_view> name;
  for (const std::string_view option : line.options) {
    if (!equals_ignore_case(option.substr(0, prefix.size()), prefix))
      return make_error("Invalid metadata value given: {}", option);
    if (name)
      return error{"Invalid metadata value, name argument was given multiple times"};
    name = option.substr(prefix.size());
  }
  if (!name)
    return error{"Library name was not given"};
  if (name->size() >= 2 && name->front() == name->back() &&
      (name->front() == '"' || name->front() == '\''))
    name = name->substr(1, name->size() - 2);
  TRY(check_function_name(*name));
  return *name;
}

} // namespace

std::expected<function_set::library, error>
function_library::load(sandbox& lua, std::string_view source, std::chrono::milliseconds timeout) {
  if (!source.starts_with("#!"))
    return error{"Missing library metadata"};
  const shebang line = TRY(shebang::parse(source));
  const std::string_view name = TRY(parse_library_name(line));
  if (!equals_ignore_case(line.engine, "LUA"))
    return make_error("Engine '{}' not found", line.engine);
  std::vector<callable> functions = TRY(lua.load_library(line.body, timeout));
  return std::make_shared<const function_library>(
      function_library{std::string{name}, std::string{source}, std::move(functions)});
}

std::expected<void, error> function_set::add(const library& new_library, bool may_replace) {
  if (!may_replace && libraries_.contains(new_library->name))
    return make_error("Library '{}' already exists", new_library->name);
  for (const callable& function : new_library->functions) {
    const auto existing = functions_.find(make_function_key(function.name));
    if (existing != functions_.end() && existing->second.owner->name != new_library->name)
      return make_error("Function {} already exists", function.name);
  }
  remove(new_library->name);
  libraries_.emplace(new_library->name, new_library);
  for (const callable& function : new_library->functions)
    functions_.emplace(make_function_key(function.name), member{new_library.get(), &function});
  return {};
}

bool function_set::remove(std::string_view name) {
  const auto found = libraries_.find(name);
  if (found == libraries_.end())
    return false;
  for (const callable& function : found->second->functions)
    functions_.erase(make_function_key(function.name));
  libraries_.erase(found);
  return true;
}

const callable* function_set::find(std::string_view name) const {
  const auto found = functions_.find(make_function_key(name));
  return found != functions_.end() ? found->second.function : nullptr;
}

} // namespace troupe
