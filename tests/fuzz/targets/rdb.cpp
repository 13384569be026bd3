// Redis's dump files, and the payloads of RESTORE and FUNCTION RESTORE. The checksum at the end is
// computed here.

#include "durability/simulated_node.hpp"
#include "fuzz/harness/stored_samples.hpp"
#include "fuzz/target.hpp"
#include "store/rdb/dump_file.hpp"
#include "store/rdb/payload.hpp"
#include "support/sample_data.hpp"

namespace troupe::fuzz {

namespace {

constexpr std::size_t rdb_memory_limit_bytes = std::size_t{8} << 20;

bool fits_rdb_memory_limit(std::size_t bytes) {
  return bytes <= rdb_memory_limit_bytes;
}

std::string append_checksum(std::string_view bytes) {
  return std::string{bytes} + to_bytes(rdb::checksum(bytes));
}

bool run_rdb(std::string_view input) {
  simulated_keyspace node{0, sample_time_ms};
  keyspace_directory& keyspace = node.keyspace();
  keyspace.refresh_time();
  if (!rdb::load_file(append_checksum(input), keyspace.data(), fits_rdb_memory_limit,
                      [](std::size_t) {}))
    return false;
  exercise_all_keys(keyspace);
  return true;
}

bool run_restore(std::string_view input) {
  simulated_keyspace node{0, sample_time_ms};
  keyspace_directory& keyspace = node.keyspace();
  if (input.size() % 2 == 0)
    keyspace.context().packing = {};
  keyspace.limits().set_memory_limit(get_used_memory() +
                                     static_cast<std::int64_t>(rdb_memory_limit_bytes));
  keyspace.refresh_time();
  const command_runner run_command = make_direct_runner(keyspace);
  const std::string payload = append_checksum(input);
  const bool restored = run_command({"RESTORE", "k", "0", payload}).at(0) == "OK";
  if (const std::string dumped = run_command({"DUMP", "k"}).at(0); !dumped.empty()) {
    const std::string reply = run_command({"RESTORE", "k", "0", dumped, "REPLACE"}).at(0);
    verify(reply == "OK" || reply.starts_with("OOM"), "RESTORE accepts DUMP's payload", reply);
  }
  exercise_all_keys(keyspace);
  rdb::input libraries{payload, fits_rdb_memory_limit};
  return rdb::read_libraries(libraries) || restored;
}

struct encoded_value {
  char encoding;
  std::string bytes;
  rdb::version source_version;
};

/// Returns Troupe's encodings of the samples, and small values from real servers' dumps, whose
/// encodings Troupe only reads.
std::vector<encoded_value> collect_encoded_values() {
  std::vector<encoded_value> values;
  for (const stored_sample& stored : make_stored_samples())
    if (const std::string& payload = stored.payload; !payload.starts_with("WRONGTYPE"))
      values.push_back({payload[0], payload.substr(1, payload.size() - 11),
                        load<rdb::version>(&payload[payload.size() - 10])});
  for (const char* server : {"redis-6.2", "redis-7.4", "redis-8.8", "valkey-9.1"}) {
    const std::string dump = read_file_contents(get_fixture_path(fmt::format("{}.rdb", server)));
    for (const std::string name : {"medium", "list", "set", "shorts", "longs", "hash", "big-hash",
                                   "zset", "stream", "drained"}) {
      const std::size_t offset = dump.find(static_cast<char>(name.size()) + name);
      if (offset == std::string::npos)
        continue;
      const std::string_view rest = std::string_view{dump}.substr(offset + 1 + name.size());
      rdb::input in{rest, fits_rdb_memory_limit};
      in.source_version = static_cast<rdb::version>(std::stoi(dump.substr(6, 3)));
      rdb::read_value(in, static_cast<rdb::code>(dump[offset - 1]));
      values.push_back({dump[offset - 1], std::string{rest.substr(0, rest.size() - in.rest.size())},
                        in.source_version});
    }
  }
  return values;
}

input_list make_rdb_seeds() {
  const std::string preamble =
      "\xfa\x01x\xc0\x07\xfe\x01\xfb\x01\x01\xf9\x05\xfc" + to_bytes(sample_time_ms + 1000);
  input_list seeds;
  for (const auto& [encoding, bytes, source_version] : collect_encoded_values())
    seeds.push_back(fmt::format("REDIS{:04}{}{}\x01k{}\xff", static_cast<int>(source_version),
                                preamble, encoding, bytes));
  return seeds;
}

input_list make_restore_seeds() {
  input_list seeds{"\xf5\x03lua" + to_bytes(rdb::version::redis_7_0)};
  for (const auto& [encoding, bytes, source_version] : collect_encoded_values())
    seeds.push_back(encoding + bytes + to_bytes(source_version));
  return seeds;
}

} // namespace

const target rdb_target{"rdb", run_rdb, make_rdb_seeds};
const target restore_target{"restore", run_restore, make_restore_seeds};

} // namespace troupe::fuzz
