#include "fuzz/harness/stored_samples.hpp"

#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "store/disk/batch_reader.hpp"
#include "store/disk/repair.hpp"

namespace troupe::fuzz {

namespace {

stored_sample::records capture_records(keyspace_directory& keyspace, std::string_view script) {
  journal log{0};
  keyspace.context().log = &log;
  run_script(keyspace, script, "k");
  keyspace.context().log = nullptr;
  const log_batch batch = log.seal();
  return {join_buffer(batch.payload), batch.records};
}

std::string capture_snapshot(dataset& data) {
  simulated_disk data_directory;
  verify(bool{write_snapshot(data, data_directory, {.kind = file_kind::snapshot})},
         "a snapshot is written");
  batch_reader reader =
      batch_reader::open(data_directory, snapshot_name, file_kind::snapshot).value();
  std::string effects;
  std::uint64_t offset = sizeof(file_header);
  while (const auto stored_batch = reader.read_batch_at(offset).value()) {
    effects += *stored_batch->payload;
    offset = stored_batch->end;
  }
  return effects;
}

} // namespace

std::vector<stored_sample> make_stored_samples() {
  std::vector<stored_sample> result;
  for (const sample& key_sample : get_samples()) {
    simulated_keyspace node{0, sample_time_ms};
    keyspace_directory& keyspace = node.keyspace();
    result.push_back(
        {capture_records(keyspace, key_sample.create_script), capture_snapshot(keyspace.data()),
         make_direct_runner(keyspace)({"DUMP", "k"}).at(0),
         capture_records(keyspace,
                         fmt::format("{}; SWAPDB 0 1; FLUSHDB", key_sample.mutate_script))});
  }
  return result;
}

} // namespace troupe::fuzz
