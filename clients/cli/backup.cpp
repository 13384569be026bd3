#include "clients/cli/file_descriptor.hpp"
#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/progress_bar.hpp"
#include "clients/cli/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

void sync_directory(const fs::path& directory) {
  const std::string error_message = "cannot sync " + directory.string();
  const file_descriptor handle{
      check_syscall(::open(directory.c_str(), O_RDONLY | O_DIRECTORY), error_message)};
  check_syscall(::fsync(handle.get()), error_message);
}

/// A private sibling of the target directory, which is renamed to the target only when complete. A
/// server would treat a partial backup as an empty one.
class staging_directory {
public:
  explicit staging_directory(const fs::path& target) : target_(target) {
    fs::create_directories(target.parent_path());
    std::string name = target.string() + ".partial-XXXXXX";
    check_syscall(::mkdtemp(name.data()) != nullptr ? 0 : -1,
                  "cannot create a temporary directory next to " + target.string());
    path_ = name;
  }
  staging_directory(const staging_directory&) = delete;
  staging_directory& operator=(const staging_directory&) = delete;
  ~staging_directory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

  void commit() const {
    sync_directory(path_);
    fs::rename(path_, target_);
    sync_directory(target_.parent_path());
  }

private:
  fs::path target_;
  fs::path path_;
};

void write_all(const file_descriptor& file, std::string_view bytes,
               const std::string& error_message) {
  while (!bytes.empty())
    bytes.remove_prefix(
        check_syscall(::write(file.get(), bytes.data(), bytes.size()), error_message));
}

/// A server does not start from a marked directory whose snapshot is missing.
void mark_as_backup(const fs::path& directory) {
  const fs::path path = directory / "manifest";
  const std::string error_message = "cannot write " + path.string();
  const file_descriptor file{
      check_syscall(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600), error_message)};
  write_all(file, "backup\n", error_message);
  check_syscall(::fsync(file.get()), error_message);
}

/// Runs SAVE on the server or leader, and copies the snapshot. Returns its size in bytes.
std::uint64_t download_snapshot(sdk::client_options server, const fs::path& directory) {
  std::atomic<unsigned> connection_event_count = 0;
  server.on_connection = [&](bool, std::string_view) { ++connection_event_count; };
  const sdk::client client{server};
  client.shards(); // Waits for the connection.
  const unsigned initial_event_count = connection_event_count;
  client.call("SAVE");
  sdk::value chunk = client.call("SNAPSHOT.READ", 0);
  // Another node's snapshot could be of any age. For later chunks, the server detects a reconnect.
  if (connection_event_count != initial_event_count)
    throw std::runtime_error{"the connection was lost, or the leader changed: try again"};

  const fs::path path = directory / "snapshot";
  const std::string error_message = "cannot write " + path.string();
  const file_descriptor file{
      check_syscall(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600), error_message)};
  const auto size = static_cast<std::uint64_t>(chunk[0].integer());
  progress_bar bar{"Copying", size};
  for (std::uint64_t offset = 0;;) {
    const std::string_view bytes = chunk[1].string();
    bar.update(offset += bytes.size());
    std::optional<sdk::future<sdk::value>> next_chunk;
    if (offset < size)
      next_chunk = client.call_async("SNAPSHOT.READ", offset);
    write_all(file, bytes, error_message);
    if (!next_chunk)
      break;
    chunk = next_chunk->get();
  }
  check_syscall(::fsync(file.get()), error_message);
  mark_as_backup(directory);
  return size;
}

/// With several shards, each gets a subdirectory.
std::uint64_t download_shards(sdk::client_options server, const fs::path& directory) {
  const auto shards =
      server.shard.empty() ? sdk::client{server}.shards() : std::vector{server.shard};
  if (shards.size() == 1)
    return download_snapshot(server, directory);
  std::uint64_t size = 0;
  for (const std::string& shard : shards) {
    if (shard.contains('/') || !fs::create_directory(directory / shard))
      throw std::runtime_error{"cannot create a directory for shard " + shard +
                               ": back it up with --shard"};
    server.shard = shard;
    size += download_snapshot(server, directory / shard);
    sync_directory(directory / shard);
  }
  return size;
}

} // namespace

exit_code run_backup(const invocation& args) {
  if (args.operands[0].empty())
    throw std::invalid_argument{"FOLDER must not be empty"};
  fs::path target = fs::weakly_canonical(fs::absolute(args.operands[0]));
  if (!target.has_filename())
    target = target.parent_path();
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target)))
    throw std::invalid_argument{target.string() + " exists: specify a new or empty directory"};

  const staging_directory staging{target};
  const std::uint64_t size = download_shards(args.server, staging.path());
  staging.commit();
  if (args.json)
    print_json(make_map({{"folder", make_text(target.string())}, {"bytes", make_integer(size)}}));
  else
    print_line(fmt::format("saved {} bytes in {}", size, escape_text(target.string())));
  return exit_code::success;
}

} // namespace troupe::cli
