#pragma once

#include "store/rdb/dump_file.hpp"

#include <chrono>
#include <filesystem>
#include <span>

// Conversion between a data directory and Redis's dump files, while no server uses the directory.

namespace troupe {

struct transfer {
  std::filesystem::path dump;
  std::string dir;
  std::uint32_t databases = 0;
  std::uint64_t seed = 0;
  unix_ms now;
  /// Continues even if some data cannot be converted.
  bool is_forced = false;
};

/// Writes nothing until the whole dump has been read and validated.
std::expected<void, error> import_dump(const transfer& job);
/// Without a `reader`, writes for the oldest Redis from 7.0 on that loses nothing.
std::expected<void, error> export_dump(const transfer& job, std::optional<rdb::version> reader);

/// Fails, and says how to import them, if the directory has Redis's files and none of ours.
std::expected<void, error> check_no_redis_files(const std::filesystem::path& dir);

/// If the program's arguments start with `import` or `export`, does that, and returns the status to
/// exit with.
std::optional<int> run_transfer(std::span<const char* const> args, std::uint64_t seed);

/// Prints a line at most once a second.
class progress_printer {
public:
  void show(std::string_view action, std::size_t done, std::size_t total, std::string_view unit);

private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

void print_changes(const rdb::file_summary& summary);

} // namespace troupe
