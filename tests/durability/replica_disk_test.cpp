#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "store/disk/log_reader.hpp"
#include "store/disk/member_file.hpp"
#include "store/disk/repair.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::replica_disk_test {
namespace {

using call_result = simulated_disk::call_result;

/// A loaded node with a disk of its own.
struct node_fixture {
  explicit node_fixture(std::uint64_t seed,
                        durability settings = make_small_file_settings(sync_policy::always))
      : directory(seed), settings(std::move(settings)), seed(seed) {
    start();
  }

  void start() {
    node.emplace(directory, settings, ++seed, 1000);
    REQUIRE(node->load());
    node->run_until_idle();
  }
  void cut_power() {
    node.reset();
    directory.before_call = nullptr;
    directory.cut_power();
    start();
  }
  void fail_after(int calls) {
    directory.before_call = [calls](simulated_disk::action, const std::string&) mutable {
      return calls-- > 0 ? call_result::proceed : call_result::io_error;
    };
  }
  std::string run_command(const std::string& line) {
    return node->run({.commands = {line}, .time_ms = 1000})->reply.at(0);
  }

  simulated_disk directory;
  durability settings;
  std::uint64_t seed;
  std::optional<simulated_node> node;
};

log_batch copy_batch(const log_batch& batch) {
  log_batch copy{batch.first, batch.records};
  for (const std::string_view piece : batch.payload.get_chunks())
    copy.payload.append(piece);
  return copy;
}

TEST_CASE("a replica's log keeps the leader's batches, and all that it has synced", "[replica]") {
  for (std::uint64_t seed = get_test_seed(); seed < get_test_seed() + 30; ++seed) {
    CAPTURE(seed);
    durability uncompacted = make_small_file_settings(sync_policy::always);
    uncompacted.compact_percentage = 0;
    node_fixture leader{seed};
    node_fixture replica{~seed, uncompacted};
    random_source random{seed};
    std::vector<log_position> first_positions;
    leader.node->storage.get_replicated_log().on_batch = [&](const log_batch& batch) {
      first_positions.push_back(batch.first);
      replica.node->storage.get_replicated_log().append(copy_batch(batch));
    };
    for (int round = 0; round < 60; ++round) {
      for (std::uint64_t remaining = 1 + random.next_below(3); remaining > 0; --remaining)
        leader.run_command("RPUSH list " + std::string(1 + random.next_below(900), 'x'));
      leader.node->run_until_idle();
      for (std::uint64_t remaining = random.next_below(4); remaining > 0; --remaining)
        replica.node->io.step();
    }
    const log_position synced = replica.node->storage.get_synced_position();
    replica.cut_power();
    const log_position recovered_position = replica.node->storage.get_or_create_journal().last();
    REQUIRE(recovered_position >= synced);
    CHECK(replica.run_command("LLEN list") == std::to_string(recovered_position));

    std::erase_if(first_positions, [&](log_position first) { return first > recovered_position; });
    first_positions.erase(first_positions.begin(),
                          first_positions.begin() + std::ssize(first_positions) / 3);
    std::vector<log_position> read;
    log_reader reader{replica.directory};
    for (log_position after = first_positions.at(0) - 1; after < recovered_position;)
      REQUIRE(reader.read(after, recovered_position, 3000,
                          [&](const batch_header& batch, std::string_view) {
                            read.push_back(batch.first);
                            after += batch.records;
                          }));
    CHECK(read == first_positions);
  }
}

TEST_CASE("a power cut while a snapshot replaces a replica's data leaves the old or the new",
          "[replica]") {
  node_fixture leader{get_test_seed()};
  for (int i = 0; i < 20; ++i)
    leader.run_command(fmt::format("SET key{} 1", i));
  std::optional<batch_reader> exported;
  leader.node->storage.get_snapshots().export_snapshot(
      [&](std::expected<batch_reader, error> result) { exported = result.value(); });
  leader.node->run_until_idle();

  bool replaced = false;
  for (int allowed_calls = 0; !replaced; ++allowed_calls) {
    CAPTURE(allowed_calls);
    node_fixture replica{get_test_seed() + allowed_calls};
    replica.run_command("SET old 1");
    replica.node->run_until_idle();
    replica.fail_after(allowed_calls);
    bool is_intact_file = false;
    persistence& storage = replica.node->storage;
    const auto file = storage.get_snapshots().receive_snapshot(
        20, [&](std::expected<void, error> result) { is_intact_file = bool{result}; });
    replica.node->run_until_idle();
    for (std::uint64_t offset = sizeof(file_header);
         is_intact_file && offset < exported->file_bytes;) {
      const auto batch = *exported->read_batch_at(offset).value();
      output_buffer part;
      part.append(*batch.payload);
      is_intact_file = bool{file->append(part)};
      offset = batch.end;
    }
    if (is_intact_file)
      storage.replace_data({file, [] {}, [&] { replaced = true; }});
    replica.node->run_until_idle();
    replica.cut_power();
    const std::string keys = replica.run_command("DBSIZE");
    CHECK((keys == "20" || (keys == "1" && !replaced)));
  }
}

TEST_CASE("a repaired directory has neither its replica group membership nor its term history",
          "[replica]") {
  node_fixture member{get_test_seed()};
  member.node->storage.get_replicated_log().begin_term(7);
  member.run_command("SET a 1");
  member.node->storage.get_snapshots().save(nullptr);
  member.node->run_until_idle();
  REQUIRE(write_member_file(member.directory, {"id", "shard", 1, 7}));
  member.cut_power();
  CHECK(member.node->storage.get_replicated_log().get_terms().last().epoch == 7);
  CHECK(read_member_file(member.directory).value()->promised_epoch == 7);

  member.node.reset();
  const auto corrupt_byte = [&](const std::string& name, std::uint64_t offset) {
    REQUIRE(member.directory.open(name).value()->write(offset, std::array{std::string_view{"?"}}));
  };
  corrupt_byte(member_file_name, 0);
  CHECK_FALSE(read_member_file(member.directory).value());
  corrupt_byte(snapshot_name, member.directory.files().at(snapshot_name).size() - 1);
  REQUIRE(repair(member.directory, dumped_databases, 1));
  CHECK_FALSE(has_member_file(member.directory).value());
  member.start();
  CHECK(member.node->storage.get_replicated_log().get_terms().last().id == 0);
}

} // namespace
} // namespace troupe::replica_disk_test
