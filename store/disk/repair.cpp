#include "store/disk/repair.hpp"

#include "store/disk/manifest.hpp"
#include "store/disk/member_file.hpp"
#include "store/disk/recovery.hpp"
#include "store/disk/reserved_disk.hpp"
#include "store/disk/snapshot_writer.hpp"

#include <deque>

namespace troupe {

namespace {

/// Does all work on the calling thread, in order.
class inline_scheduler final : public scheduler {
public:
  void offload(io_queue /*queue*/, job work, completion on_complete) override {
    run_soon([work = std::move(work), on_complete = std::move(on_complete)]() mutable {
      on_complete(work());
    });
  }
  void run_soon(std::move_only_function<void()> work) override {
    queue_.push_back(std::move(work));
  }

  void run() {
    for (; !queue_.empty(); queue_.pop_front())
      queue_.front()();
  }

private:
  std::deque<std::move_only_function<void()>> queue_;
};

} // namespace

std::expected<void, error> write_snapshot(dataset& data, disk& directory,
                                          const file_header& header) {
  inline_scheduler io;
  const durability settings;
  snapshot_writer writer{
      data, {}, directory, io, settings, header, [] { return std::expected<void, error>{}; },
      [] {}};
  io.run();
  if (!writer.get_error())
    writer.commit(true);
  io.run();
  return writer.get_error() ? error{writer.get_error()->message()} : std::expected<void, error>{};
}

std::expected<std::vector<std::string>, error> repair(disk& directory, std::uint32_t databases,
                                                      std::uint64_t seed) {
  reserved_disk data_directory{directory};
  if (TRY(data_directory.list()).empty())
    return make_error("{} holds no data. Name the data directory with --dir.",
                      data_directory.get_path(""));
  TRY(data_directory.create_and_lock());
  key_observer null_observer;
  dataset data{null_observer, databases, seed};
  recovery salvage{data, data_directory, true};
  while (!TRY(salvage.load_step())) {
  }
  std::vector<std::string> report = salvage.notices;
  if (report.empty())
    return std::vector{
        fmt::format("{} is not damaged; nothing was changed", data_directory.get_path(""))};

  // A replica group or a replica must not mistake the salvaged data for the original.
  if (TRY(has_member_file(data_directory))) {
    TRY(data_directory.remove(member_file_name));
    TRY(data_directory.sync_directory());
    report.emplace_back("this node will join its group as a new member");
  }
  const std::vector<std::string> existing_names = TRY(data_directory.list());
  if (!TRY(read_manifest(data_directory)))
    salvage.unloaded_files.push_back(manifest_name);
  for (const std::string& name : salvage.unloaded_files)
    if (std::ranges::count(existing_names, name) > 0)
      report.push_back(fmt::format("kept {} as {}", name, TRY(save_copy(data_directory, name))));
  random_source& random = data.context().random;
  TRY(write_snapshot(
      data, data_directory,
      {.kind = file_kind::snapshot,
       .store_id = salvage.recovered.store_id.value_or(random.next_below(UINT64_MAX)),
       .salt = random.next_below(UINT64_MAX),
       .location = {salvage.recovered.position + 1, salvage.recovered.next_segment}}));
  TRY(data_directory.sync_directory());
  report.push_back(
      fmt::format("{} now holds the {} keys that could be loaded. Any file that could not be "
                  "loaded in full was kept, as listed above.",
                  data_directory.get_path(""), data.key_count()));
  return report;
}

} // namespace troupe
