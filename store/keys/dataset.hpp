#pragma once

#include "store/keys/database.hpp"
#include "store/keys/key.hpp"

#include <map>
#include <string>
#include <vector>

namespace troupe {

/// All databases of a keyspace: what the log and snapshots make durable.
class dataset {
public:
  dataset(key_observer& observer, std::uint32_t databases, std::uint64_t seed)
      : context_(observer, seed) {
    for (std::uint32_t index = 0; index < databases; ++index)
      databases_.push_back(std::make_unique<database>(context_, index));
  }

  store_context& context() { return context_; }
  std::uint32_t database_count() const { return databases_.size(); }
  database& db(std::uint32_t index) const { return *databases_[index]; }

  std::size_t key_count() const {
    std::size_t keys = 0;
    for (const auto& each : databases_)
      keys += each->entries().size();
    return keys;
  }

  /// The source of each library of functions, by name.
  const auto& libraries() const { return libraries_; }
  void set_library(std::string_view name, std::string_view source) {
    record_global(context_, effect::library_set, name, source);
    libraries_.insert_or_assign(std::string{name}, source);
  }
  void remove_library(std::string_view name) {
    record_global(context_, effect::library_remove, name);
    libraries_.erase(std::string{name});
  }

private:
  std::map<std::string, std::string> libraries_;
  store_context context_;
  std::vector<std::unique_ptr<database>> databases_;
};

} // namespace troupe
