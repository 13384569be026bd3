#pragma once

#include "scripting/sandbox.hpp"

#include <absl/container/flat_hash_map.h>

#include <map>

namespace troupe {

/// Functions that were loaded together, from one source.
struct function_library {
  /// Runs a source that starts with `#!lua name=...`. Fails after `timeout`.
  static std::expected<std::shared_ptr<const function_library>, error>
  load(sandbox& lua, std::string_view source, std::chrono::milliseconds timeout);

  std::string name;
  std::string source;
  std::vector<callable> functions;
};

/// A set of libraries with unique function names. Copies share the libraries, so a multi-step
/// change can be staged on a copy.
class function_set {
public:
  using library = std::shared_ptr<const function_library>;

  /// On failure the set is unchanged.
  std::expected<void, error> add(const library& new_library, bool may_replace);
  /// False if there is no such library.
  bool remove(std::string_view name);

  /// Finds a function by name, ignoring case. Returns null if there is none.
  const callable* find(std::string_view name) const;
  const std::map<std::string, library, std::less<>>& libraries() const { return libraries_; }
  std::size_t function_count() const { return functions_.size(); }

private:
  struct member {
    const function_library* owner;
    const callable* function;
  };

  std::map<std::string, library, std::less<>> libraries_;
  absl::flat_hash_map<std::string, member> functions_;
};

} // namespace troupe
