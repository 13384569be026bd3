#include "broker/app/dump_link.hpp"
#include "broker/app/transfer.hpp"
#include "broker/config/machine_memory.hpp"
#include "broker/config/version.hpp"
#include "scripting/function_set.hpp"
#include "store/disk/persistence.hpp"
#include "store/disk/repair.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include <fstream>

#include <sys/mman.h>

namespace troupe {

namespace {

namespace fs = std::filesystem;
namespace mapping = boost::interprocess;

constexpr std::chrono::seconds library_load_timeout{10};

/// By its first bytes, since `dbfilename` may be anything.
bool is_dump(const fs::path& path) {
  std::string start(7, '\0');
  if (std::error_code ignored; fs::is_regular_file(path, ignored))
    std::ifstream{path}.read(start.data(), std::ssize(start));
  return start.starts_with("REDIS0") || start == "VALKEY0";
}

/// The dumps and logs that Redis has left in a directory, including its `appenddirname`.
std::vector<fs::path> list_redis_files(const fs::path& dir) {
  std::vector<fs::path> found;
  for (const fs::path& location : {dir, dir / "appendonlydir"}) {
    std::error_code ignored; // The next use of the directory reports that.
    for (const fs::directory_entry& item : fs::directory_iterator{location, ignored})
      if (item.path().extension() == ".aof" || is_dump(item) ||
          (item.path().extension() == ".rdb" && !is_snapshot_file(item)))
        found.push_back(item.path());
  }
  std::ranges::sort(found);
  return found;
}

/// A log of Redis's that may hold writes which the dump lacks.
std::optional<fs::path> find_newer_redis_log(const fs::path& dump) {
  std::error_code ignored;
  for (const fs::path& other : list_redis_files(fs::absolute(dump).parent_path()))
    if (other.extension() == ".aof" && fs::exists(dump, ignored) &&
        fs::file_size(other, ignored) > 0 &&
        fs::last_write_time(other, ignored) > fs::last_write_time(dump, ignored))
      return other;
  return std::nullopt;
}

std::expected<void, error> require_no_data(disk& data_directory) {
  if (TRY(holds_data(data_directory)))
    return make_error("{} already holds Troupe's data. Name another directory with --dir",
                      data_directory.get_path(""));
  return {};
}

std::expected<rdb::file_summary, error> load_dataset(const fs::path& dump, dataset& data) try {
  if (fs::file_size(dump) == 0)
    return error{"it is empty"};
  const mapping::mapped_region region{mapping::file_mapping{dump.c_str(), mapping::read_only},
                                      mapping::read_only};
  const std::int64_t memory_bytes = get_available_memory_bytes();
  progress_printer printer;
  return rdb::load_file(
      {static_cast<const char*>(region.get_address()), region.get_size()}, data,
      [&](std::size_t bytes) { return std::cmp_less(get_used_memory() + bytes, memory_bytes); },
      [&](std::size_t done) {
        ::madvise(region.get_address(), done, MADV_DONTNEED);
        printer.show("Reading", done >> 20, region.get_size() >> 20, "MB");
      });
} catch (const fs::filesystem_error& thrown) {
  return error{thrown.code() == std::errc::not_supported ? "it is not a regular file"
                                                         : thrown.code().message()};
} catch (const mapping::interprocess_exception& thrown) {
  return error{thrown.what()};
}

std::expected<void, error> add_libraries(std::span<const std::string> sources, dataset& data,
                                         std::uint64_t seed) {
  sandbox lua{redis_version, seed};
  function_set functions;
  const auto add = [&](std::string_view source) -> std::expected<void, error> {
    const auto library = TRY(function_library::load(lua, source, library_load_timeout));
    data.set_library(library->name, source);
    return functions.add(library, false);
  };
  for (const std::string& source : sources)
    if (const auto added = add(source); !added)
      return make_error("the library {} does not load: {}",
                        rdb::quote_name(source.substr(0, source.find('\n'))),
                        added.error().message());
  return {};
}

} // namespace

std::expected<void, error> import_dump(const transfer& job) {
  const auto data_directory = open_data_directory(job.dir);
  TRY(require_no_data(*data_directory));
  if (is_snapshot_file(job.dump))
    return make_error("it is one of Troupe's snapshots, which needs no import. Copy it to {}",
                      data_directory->get_path(snapshot_name));
  if (const auto log = find_newer_redis_log(job.dump); log && !job.is_forced)
    return make_error(
        "{} is newer, so it may hold writes that the dump lacks. Run SAVE on Redis and "
        "import that dump, or add --force to go on without those writes",
        log->string());
  key_observer null_observer;
  dataset data{null_observer, job.databases, job.seed};
  data.context().now = data.context().clock.to_store(job.now);
  const rdb::file_summary summary = TRY(load_dataset(job.dump, data));
  TRY(add_libraries(summary.libraries, data, job.seed));

  TRY(data_directory->create_and_lock());
  TRY(require_no_data(*data_directory));
  fmt::print(stderr, "Writing {} keys to {}\n", summary.keys, data_directory->get_path(""));
  random_source& random = data.context().random;
  TRY(write_snapshot(data, *data_directory,
                     {.kind = file_kind::snapshot,
                      .store_id = random.next_below(UINT64_MAX),
                      .salt = random.next_below(UINT64_MAX),
                      .location = {.position = 1}}));
  fmt::print("Imported {} keys and {} function libraries; {} keys had expired.\n", summary.keys,
             summary.libraries.size(), summary.expired_keys);
  print_changes(summary);
  return {};
}

std::expected<void, error> check_no_redis_files(const fs::path& dir) {
  const std::vector<fs::path> files = list_redis_files(dir);
  if (files.empty() || TRY(holds_data(*open_data_directory(dir))))
    return {};
  const auto dump = std::ranges::find_if(files, [&](const fs::path& path) {
    return path.extension() != ".aof" && path.parent_path().filename() != "appendonlydir";
  });
  const bool is_current = dump != files.end() && !find_newer_redis_log(*dump);
  return make_error(
      "{0} holds Redis's data and none of Troupe's. {1} `troupe-server import {2} --dir "
      "{0}`, which leaves Redis's files as they are. To start empty, name another "
      "directory with --dir.",
      dir.string(),
      is_current ? "To bring it over, run"
                 : "Its latest writes are in an append-only file, so run SAVE on Redis "
                   "first, and then",
      (dump != files.end() ? *dump : dir / "dump.rdb").string());
}

} // namespace troupe
