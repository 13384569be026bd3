// SNAPSHOT.READ, with which a remote client makes a backup.

#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_options.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/disk/format.hpp"

namespace troupe {

namespace backup_family {
namespace {

/// Reading one chunk blocks the keyspace thread.
constexpr std::uint64_t chunk_bytes = std::uint64_t{256} << 10;

/// The file stays open between chunks, so a newer snapshot that replaces it does not affect the
/// transfer.
std::expected<void, error> read_snapshot(command_context& context, client& caller,
                                         const options& settings, std::string_view offset_text) {
  const std::uint64_t offset = TRY(parse_in_range("the offset", offset_text, 0, INT64_MAX));
  std::shared_ptr<file> snapshot = caller.snapshot_being_read;
  if (offset == 0) {
    const auto data_directory = open_data_directory(settings.dir);
    if (std::ranges::count(TRY(data_directory->list()), snapshot_name) == 0)
      return error{"there is no snapshot yet: SAVE takes one"};
    snapshot = TRY(data_directory->open(snapshot_name));
  }
  if (!snapshot)
    return error{"this connection is reading no snapshot: start at offset 0"};
  const std::uint64_t size = TRY(snapshot->size());
  if (offset >= size)
    return make_error("offset {} is out of range: the snapshot has only {} bytes", offset, size);
  std::string chunk(std::min(chunk_bytes, size - offset), '\0');
  TRY(snapshot->read(offset, chunk));

  caller.snapshot_being_read = offset + chunk.size() < size ? snapshot : nullptr;
  context.reply.begin_array(2);
  context.reply.write_count(size);
  context.reply.write_bulk(chunk);
  return {};
}

constexpr command_spec commands[] = {
    {"SNAPSHOT.READ",
     "offset",
     flag::connection | flag::admin | flag::no_multi | flag::long_running | flag::shard_scoped,
     {},
     "Returns the size of the latest snapshot and one chunk of it. Offset 0 selects the snapshot.",
     run<read_snapshot>},
};

} // namespace
} // namespace backup_family

command_list get_backup_commands() {
  return backup_family::commands;
}

} // namespace troupe
