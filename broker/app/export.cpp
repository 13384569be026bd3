#include "broker/app/transfer.hpp"
#include "store/disk/persistence.hpp"

namespace troupe {

namespace {

namespace fs = std::filesystem;

std::expected<void, error> load_dataset(disk& data_directory, dataset& data) {
  if (!TRY(holds_data(data_directory)))
    return make_error("{} holds no data. Name the data directory with --dir",
                      data_directory.get_path(""));
  TRY(data_directory.create_and_lock());
  progress_printer printer;
  recovery loading{data, data_directory};
  while (!TRY(loading.load_step()))
    printer.show("Loading", loading.loaded_bytes() >> 20, loading.total_bytes() >> 20, "MB");
  for (const std::string& note : loading.notices)
    fmt::print("Note: {}\n", note);
  return {};
}

/// The file is renamed to its final name only once it is complete.
std::expected<rdb::file_summary, error> write(dataset& data, rdb::version reader,
                                              const fs::path& dump, bool is_forced) {
  const auto data_directory = open_data_directory(dump.parent_path());
  const std::string partial = dump.filename().string() + ".troupe-partial";
  const std::shared_ptr<file> contents = TRY(data_directory->create(partial));
  const auto fill = [&]() -> std::expected<rdb::file_summary, error> {
    progress_printer printer;
    auto summary = TRY(rdb::write_file(data, reader, *contents, [&](std::size_t done) {
      printer.show("Writing", done, data.key_count(), "keys");
    }));
    if (summary.is_lossy && !is_forced) {
      print_changes(summary);
      return error{"a dump cannot carry all of the data. Add --force to export the rest"};
    }
    TRY(contents->sync());
    TRY(data_directory->rename(partial, dump.filename()));
    TRY(data_directory->sync_directory());
    return summary;
  };
  auto result = fill();
  if (!result)
    std::ignore = data_directory->remove(partial);
  return result;
}

std::string_view describe_compatibility(rdb::version reader) {
  switch (reader) {
  case rdb::version::redis_7_0:
    return "Redis 7.0 and later, and Valkey";
  case rdb::version::redis_7_2:
    return "Redis 7.2 and later, and Valkey";
  case rdb::version::redis_7_4:
    return "Redis 7.4 and later";
  case rdb::version::redis_8_8:
    return "Redis 8.8 and later";
  default:
    return "Valkey 9 and later";
  }
}

} // namespace

std::expected<void, error> export_dump(const transfer& job, std::optional<rdb::version> reader) {
  if (std::error_code ignored; fs::exists(job.dump, ignored))
    return error{"it exists already. Remove it, or choose another name"};
  const auto data_directory = open_data_directory(job.dir);
  key_observer null_observer;
  dataset data{null_observer, job.databases, job.seed};
  TRY(load_dataset(*data_directory, data));
  data.context().now = data.context().clock.resume(data.context().clock.to_store(job.now));
  const rdb::version target_version = reader ? *reader : rdb::choose_version(data);
  const rdb::file_summary summary =
      TRY(write(data, target_version, fs::absolute(job.dump), job.is_forced));
  fmt::print("Exported {} keys and {} function libraries, for {}.\n", summary.keys,
             summary.libraries.size(), describe_compatibility(target_version));
  if (!reader && target_version == rdb::version::redis_7_4)
    fmt::print("Note: some hashes have fields that expire, which Valkey stores differently and "
               "older servers not at all. For those, use --for.\n");
  print_changes(summary);
  return {};
}

} // namespace troupe
