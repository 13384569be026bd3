#include "broker/app/transfer.hpp"

#include "broker/config/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace troupe {

std::optional<int> run_transfer(std::span<const char* const> args, std::uint64_t seed) {
  const std::string_view action = args.size() > 1 ? args[1] : "";
  const bool imports = action == "import";
  if (!imports && action != "export")
    return std::nullopt;

  const options defaults;
  transfer job{.dir = defaults.dir,
               .databases = static_cast<std::uint32_t>(defaults.databases),
               .seed = seed,
               .now =
                   std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())};
  const std::map<std::string, std::optional<rdb::version>> readers{
      {"redis-7.0", rdb::version::redis_7_0},
      {"redis-7.4", rdb::version::redis_7_4},
      {"redis-8.8", rdb::version::redis_8_8},
      {"valkey-8", rdb::version::redis_7_2},
      {"valkey-9", rdb::version::valkey_9}};
  std::string reader;
  CLI::App app{imports ? "Makes a data directory from a dump of Redis or Valkey."
                       : "Writes a data directory as a dump that Redis and Valkey load.",
               fmt::format("troupe-server {}", action)};
  app.add_option("dump", job.dump, imports ? "The RDB file to read." : "The RDB file to make.")
      ->required();
  app.add_option("--dir", job.dir, "The data directory, on which no server may be running.")
      ->capture_default_str();
  app.add_option("--databases", job.databases, "How many databases there are.")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  app.add_flag("--force", job.is_forced,
               imports ? "Imports the dump even if an append-only file beside it is newer."
                       : "Writes the dump even if it cannot carry all the data.");
  if (!imports)
    app.add_option("--for", reader, "The oldest server that must load it.")
        ->transform(CLI::IsMember(readers, CLI::ignore_case));
  try {
    app.parse(static_cast<int>(args.size() - 1), &args[1]);
  } catch (const CLI::ParseError& thrown) {
    return app.exit(thrown) == 0 ? 0 : 1;
  }

  const auto result = imports
                          ? import_dump(job)
                          : export_dump(job, reader.empty() ? std::nullopt : readers.at(reader));
  if (!result)
    fmt::print(stderr, "troupe-server: cannot {} {}: {}\n", action, job.dump.string(),
               result.error().message());
  return result ? 0 : 1;
}

void progress_printer::show(std::string_view action, std::size_t done, std::size_t total,
                            std::string_view unit) {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < std::chrono::seconds{1})
    return;
  last_ = now;
  fmt::print(stderr, "{}: {} of {} {}\n", action, done, total, unit);
}

void print_changes(const rdb::file_summary& summary) {
  for (const auto& [change, count] : summary.changes)
    fmt::print("Note: {}{}.\n", change, count > 1 ? fmt::format(" ({} times)", count) : "");
}

} // namespace troupe
