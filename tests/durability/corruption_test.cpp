#include "durability/simulation.hpp"
#include "durability/workload.hpp"
#include "store/disk/manifest.hpp"
#include "store/disk/repair.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <algorithm>

namespace troupe::corruption_test {
namespace {

using file_map = simulated_disk::file_map;
using call_result = simulated_disk::call_result;

constexpr std::int64_t time_ms = 1'700'000'000'000;

/// Catch's own assertions are too slow to make for every byte.
void fast_require(bool condition, std::string_view message) {
  if (!condition)
    FAIL(message);
}

struct load_result {
  explicit load_result(disk& directory) {
    simulated_node node{directory, make_small_file_settings(sync_policy::always), 1, time_ms};
    if (const auto loaded = node.load(); loaded)
      state = node.dump();
    else
      load_error = loaded.error().message();
    notices = node.notices;
  }

  std::optional<state_dump> state;
  std::string load_error;
  std::string notices;
};

/// A snapshot and a log of several segments, with one record in each batch.
struct sample_directory {
  explicit sample_directory(bool shut_down, sync_policy sync = sync_policy::always) {
    simulated_disk directory;
    durability settings = make_small_file_settings(sync);
    settings.max_segment_bytes = settings.min_segment_bytes;
    settings.compact_percentage = 0;
    simulated_node node{directory, settings, get_test_seed(), time_ms};
    REQUIRE(node.load());
    node.run(workload{get_test_seed(), 4}.make_initial_request(time_ms));
    node.storage.get_snapshots().save(nullptr);
    for (const std::size_t size : {0, 10, 10, 5000, 10, 10, 4000, 300}) {
      if (size > 0)
        node.run({0, {"INCR count", {"RPUSH", "list0", std::string(size, 'x')}}, time_ms});
      node.run_until_idle();
      states.push_back(node.dump());
    }
    if (shut_down) {
      node.storage.close(false, [](std::expected<void, error> closed) { CHECK(closed); });
      node.run_until_idle();
      states.push_back(states.back());
    }
    files = directory.files();
    files.erase(reserve_name); // Its contents are never read.
    REQUIRE(files.size() >= 3);
  }

  /// The result must be the right data, the reported loss of the last batch, or a failed load.
  void check(const std::string& name, std::size_t offset, const std::string& corrupted) {
    INFO(name << " at offset " << offset);
    file_map before = files;
    before[name] = corrupted;
    simulated_disk directory{1, before};
    const load_result first{directory};
    if (!first.state) {
      ++rejection_count;
      fast_require(directory.files() == before, "a failed load changed the files");
      check_load_error(first.load_error, name, offset);
      check_repair(directory, name, corrupted);
    } else if (first.state != states.back()) {
      ++loss_count;
      fast_require(first.state == states.end()[-2], "more than the last batch was lost");
      fast_require(first.notices.contains("dropped"), "a loss was not reported");
      fast_require(directory.files().contains("kept-1-" + name), "what was dropped was not kept");
    }
  }

  static void check_load_error(const std::string& load_error, const std::string& name,
                               std::size_t offset) {
    const std::string start = "/data/" + name + " is damaged at offset ";
    fast_require(load_error.starts_with(start) &&
                     std::stoull(load_error.substr(start.size())) <= offset &&
                     load_error.contains("troupe-server repair"),
                 load_error);
  }

  void check_repair(simulated_disk& directory, const std::string& name,
                    const std::string& corrupted) {
    fast_require(static_cast<bool>(repair(directory, dumped_databases, 1)), "repair failed");
    directory.cut_power();
    fast_require(directory.files()["kept-1-" + name] == corrupted, "repair kept no copy");
    const load_result repaired{directory};
    fast_require(repaired.state.has_value(), repaired.load_error);
    fast_require(name == snapshot_name || std::ranges::count(states, repaired.state) > 0,
                 "repair left a state that never existed");
  }

  /// A quick run takes every header's bytes, and samples the rest.
  static std::vector<std::size_t> sample_offsets(const std::string& bytes) {
    std::vector<std::size_t> offsets;
    const std::uint64_t stride = get_sample_stride();
    for (std::size_t offset = 0; offset < bytes.size(); offset += stride)
      if (is_long_run() || offset % 61 == 0 || offset % block_bytes < sizeof(file_header))
        offsets.push_back(offset);
    return offsets;
  }

  file_map files;
  /// From the snapshot on, after each batch.
  std::vector<state_dump> states;
  int rejection_count = 0;
  int loss_count = 0;
};

TEST_CASE("a flipped bit is harmless, is rejected, or is reported as a torn last write",
          "[corruption]") {
  const auto [shut_down, sync] =
      GENERATE(std::pair{false, sync_policy::always}, std::pair{true, sync_policy::always},
               std::pair{true, sync_policy::no});
  sample_directory sample{shut_down, sync};
  for (const auto& [name, bytes] : sample.files) {
    for (const std::size_t offset : sample.sample_offsets(bytes)) {
      std::string corrupted = bytes;
      corrupted[offset] = static_cast<char>(corrupted[offset] ^ (1 << (offset % 8)));
      sample.check(name, offset, corrupted);
    }
  }
  CHECK(sample.rejection_count > 0);
  CHECK((sample.loss_count == 0) == shut_down);
}

TEST_CASE("a file that is truncated is rejected, and can be repaired", "[corruption]") {
  sample_directory sample{false};
  int truncation_count = 0;
  for (const auto& [name, bytes] : sample.files) {
    for (const std::size_t offset : sample.sample_offsets(bytes)) {
      sample.check(name, offset, bytes.substr(0, offset));
      ++truncation_count;
    }
  }
  CHECK(sample.rejection_count == truncation_count);
}

TEST_CASE("a snapshot that points beyond the end of its segment is rejected", "[corruption]") {
  const sample_directory sample{false};
  auto header = load<file_header>(sample.files.at(snapshot_name).data());
  const std::string name = segment_name(header.location.segment);
  const std::uint64_t size = sample.files.at(name).size();
  header.location.offset = GENERATE_COPY(as<std::uint64_t>{}, size + 1, UINT64_MAX);
  simulated_disk directory{1, sample.files};
  REQUIRE(write_header(*directory.open(snapshot_name).value(), header));
  const file_map before = directory.files();
  sample_directory::check_load_error(load_result{directory}.load_error, name, size);
  CHECK(directory.files() == before);
}

TEST_CASE("any missing file is rejected by name, and repair makes the directory loadable",
          "[corruption]") {
  const sample_directory sample{GENERATE(false, true)};
  for (const auto& [name, bytes] : sample.files) {
    CAPTURE(name);
    file_map remaining_files = sample.files;
    remaining_files.erase(name);
    simulated_disk directory{1, remaining_files};
    CHECK_THAT(load_result{directory}.load_error, starts_with("/data/" + name + " is missing"));
    CHECK(directory.files() == remaining_files);
    CHECK(repair(directory, dumped_databases, 1));
    CHECK(load_result{directory}.load_error == "");
  }
}

TEST_CASE("a directory that has lost all but one file is rejected", "[corruption]") {
  const sample_directory sample{true};
  for (const auto& [name, bytes] : sample.files) {
    CAPTURE(name);
    simulated_disk directory{1, {{name, bytes}, {reserve_name, ""}}};
    CHECK_THAT(load_result{directory}.load_error, contains(" is missing"));
  }
}

TEST_CASE("a backup needs only its snapshot", "[corruption]") {
  const sample_directory sample{true};
  file_map files{{snapshot_name, sample.files.at(snapshot_name)}};
  if (GENERATE(false, true))
    files[manifest_name] = "backup\n";
  simulated_disk restored{1, files};
  CHECK(load_result{restored}.state == sample.states.front());
  CHECK(load_result{restored}.state == sample.states.front());
  simulated_disk emptied{1, {{manifest_name, "backup\n"}}};
  CHECK_THAT(load_result{emptied}.load_error, starts_with("/data/snapshot is missing"));
}

TEST_CASE("corruption of a last batch that was synced long before a crash is rejected",
          "[corruption]") {
  simulated_disk directory;
  simulated_node node{directory, make_small_file_settings(sync_policy::always), 1, time_ms};
  REQUIRE(node.load());
  node.run({0, {"SET key precious"}, time_ms});
  for (int second = 0; second < 3; ++second) {
    node.run_until_idle();
    node.storage.tick();
  }
  node.run_until_idle();
  file_map files = directory.files();
  std::string& segment = files.at(segment_name(1));
  segment.at(segment.find("precious")) ^= 1;
  simulated_disk corrupted{1, files};
  CHECK_THAT(load_result{corrupted}.load_error, contains("record 1 was synced"));
}

TEST_CASE("the remains of an old torn write do not hide later corruption", "[corruption]") {
  const auto write_and_crash = [](const file_map& files) {
    simulated_disk directory{1, files};
    simulated_node node{directory, {.min_segment_bytes = 16 * block_bytes}, 1, time_ms};
    REQUIRE(node.load());
    node.run({0, {"SET key value"}, time_ms});
    node.run_until_idle();
    return directory.files();
  };
  file_map files = write_and_crash({});
  simulated_disk torn{1, files};
  const auto header = load<file_header>(files[segment_name(1)].data());
  const std::size_t end = block_bytes + sizeof(batch_header) +
                          load<batch_header>(&files[segment_name(1)][block_bytes]).payload_bytes;
  output_buffer payload;
  payload.append(std::string(8 * block_bytes, 'x'));
  const auto segment = torn.open(segment_name(1)).value();
  REQUIRE(write_batch(*segment, header.salt, end, {.first = 2, .records = 1}, payload));
  REQUIRE(fill_with_zeros(*segment, 2 * block_bytes, 3 * block_bytes));

  files = write_and_crash(write_and_crash(torn.files()));
  files[segment_name(1)][2 * block_bytes] ^= 1;
  simulated_disk directory{1, files};
  CHECK_THAT(load_result{directory}.load_error, contains("record 2 was synced"));
}

TEST_CASE("a repair that fails or loses power at any disk call can be run again", "[corruption]") {
  sample_directory sample{true};
  const std::string name = GENERATE(true, false) ? snapshot_name : segment_name(2);
  std::string& corrupted = sample.files.at(name);
  corrupted[GENERATE(true, false) ? 8 : (name == snapshot_name ? 200 : block_bytes + 60)] ^= 1;
  simulated_disk fault_free{1, sample.files};
  REQUIRE_FALSE(load_result{fault_free}.state);
  int calls = 0;
  fault_free.before_call = [&](auto /*operation*/, const auto& /*name*/) {
    return ++calls, call_result::proceed;
  };
  REQUIRE(repair(fault_free, dumped_databases, 1));
  fault_free.before_call = nullptr;
  const load_result expected{fault_free};
  REQUIRE(expected.state);

  const bool power_is_cut = GENERATE(false, true);
  for (int faulty_call = 0; faulty_call < calls; ++faulty_call) {
    INFO(name << ", call " << faulty_call);
    simulated_disk directory(faulty_call, sample.files);
    directory.before_call = [&, remaining_calls = faulty_call](auto /*operation*/,
                                                               const auto& /*name*/) mutable {
      --remaining_calls;
      return remaining_calls == -1 || (power_is_cut && remaining_calls < 0) ? call_result::io_error
                                                                            : call_result::proceed;
    };
    CHECK_FALSE(repair(directory, dumped_databases, 1));
    directory.before_call = nullptr;
    if (power_is_cut)
      directory.cut_power();
    CHECK(repair(directory, dumped_databases, 2));
    directory.cut_power();
    const load_result found{directory};
    CHECK(found.load_error == "");
    CHECK(found.state == expected.state);
    CHECK(std::ranges::any_of(directory.files(), [&](const auto& item) {
      return item.first.starts_with("kept-") && item.second == corrupted;
    }));
  }
}

TEST_CASE("a file of a newer format is rejected, by repair too, and left unchanged",
          "[corruption]") {
  const sample_directory sample{true};
  const std::string name = GENERATE(true, false) ? snapshot_name : segment_name(2);
  simulated_disk directory{1, sample.files};
  auto header = load<file_header>(sample.files.at(name).data());
  ++header.version;
  REQUIRE(write_header(*directory.open(name).value(), header));
  const file_map before = directory.files();
  CHECK_THAT(load_result{directory}.load_error,
             contains(name) && contains("written by a newer Troupe"));
  CHECK_FALSE(repair(directory, dumped_databases, 1));
  CHECK(directory.files() == before);
}

} // namespace
} // namespace troupe::corruption_test
