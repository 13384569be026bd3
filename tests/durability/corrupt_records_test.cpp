// Records with valid checksums that no correct server writes, such as fuzzing produces.

#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "store/disk/batch_reader.hpp"
#include "store/replay/replay.hpp"
#include "support/catch.hpp"

#include <cmath>

namespace troupe::corrupt_records_test {
namespace {

using namespace std::string_view_literals;

template <class Item>
using argument_list = std::vector<Item>;

template <class Value>
Value as_argument(const Value& value) {
  return value;
}
template <class Item>
std::span<const Item> as_argument(const argument_list<Item>& items) {
  return items;
}

struct replay_fixture : simulated_keyspace {
  replay_fixture() {
    run({0,
         {"SET text abc", "RPUSH list a", "ZADD zset 1 a 2 b", "XADD stream 5-0 a 1",
          "XADD stream 7-0 a 1", "XGROUP CREATE stream g 0", "XGROUP CREATECONSUMER stream g c",
          "JOB.ADD queue x"}});
  }

  /// Whether one effect is rejected for its arguments.
  bool is_rejected(effect kind, std::string_view name, const auto&... arguments) {
    effect_writer out;
    out.write(kind, {0, name, 0}, as_argument(arguments)...);
    const auto applied = replayer{keyspace().data()}.apply(out.output.get_chunks().at(0), {});
    if (applied)
      return false;
    const std::string& message = applied.error().message();
    return message.starts_with("invalid log record: ") && !message.contains("code is unknown");
  }

  bool is_job_rejected(std::uint64_t number, std::string_view notes, std::int64_t time_ms = 0) {
    return is_rejected(effect::job_put, "queue", number, 0, ""sv, notes, "x"sv, 2, 0, time_ms, 0, 0,
                       0, 0, 0, 0);
  }
};

TEST_CASE_METHOD(replay_fixture, "replay rejects effects that reach outside a value",
                 "[corrupt-records]") {
  CHECK(is_rejected(effect::string_write, "text", SIZE_MAX, "ab"sv));
  CHECK(is_rejected(effect::string_write_bits, "text", std::size_t{1} << 40, "ab"sv));
  CHECK(is_rejected(effect::string_splice, "text", 2, SIZE_MAX, "ab"sv));
  CHECK(is_rejected(effect::string_combine, "new", 3,
                    argument_list<std::string_view>{"none", "text"}));
  CHECK(is_rejected(effect::string_combine, "new", 4, argument_list<std::string_view>{"text"}));
  CHECK(is_rejected(effect::list_pop, "list", 2, 1));
  CHECK(is_rejected(effect::zset_remove_ranks, "zset", 1, 2));
  CHECK(is_rejected(effect::move, "list", 0, "list"sv));
  CHECK_FALSE(is_rejected(effect::string_splice, "text", 2, 1, "ab"sv));
}

TEST_CASE_METHOD(replay_fixture, "replay rejects effects that break a value's order",
                 "[corrupt-records]") {
  const auto is_restore_accepted = [&](const argument_list<stream_id>& ids) {
    return !is_rejected(effect::stream_restore, "stream", ids,
                        argument_list<std::size_t>(ids.size(), 2),
                        argument_list<std::string_view>(2 * ids.size(), "a"));
  };
  CHECK(is_rejected(effect::zset_set, "zset", "c"sv, std::nan("")));
  CHECK(is_rejected(effect::zset_assign, "zset", argument_list<scored_member>{{"a", 2}, {"b", 1}}));
  CHECK(is_rejected(effect::zset_assign, "zset", argument_list<scored_member>{{"a", 1}, {"a", 2}}));
  CHECK(is_rejected(effect::stream_set_history, "stream", stream_id{6, 0}, 2, stream_id{}));
  CHECK(is_rejected(effect::stream_deliver, "stream", "g"sv, "c"sv, 0, 1,
                    argument_list<stream_id>{{5, 0}, {5, 0}}));
  CHECK(is_rejected(effect::stream_set_consumer, "stream", "g"sv, "c"sv, INT64_MIN, 0));
  CHECK_FALSE(is_restore_accepted({{6, 0}}));
  CHECK_FALSE(is_restore_accepted({{8, 0}}));
  CHECK_FALSE(is_restore_accepted({{2, 0}, {1, 0}}));
  CHECK(is_restore_accepted({{1, 0}, {2, 0}}));
}

TEST_CASE_METHOD(replay_fixture, "replay validates the nested fields of a job",
                 "[corrupt-records]") {
  CHECK(is_job_rejected(UINT64_MAX, ""));
  CHECK(is_job_rejected(2, "", -1));
  CHECK(is_job_rejected(2, "\x04\x7f"));             // A result that is longer than the notes.
  CHECK(is_job_rejected(2, "\x03\x02\x7f."));        // A parent that is truncated.
  CHECK(is_job_rejected(2, "\x07\x03\x01\x01\x09")); // An answer with no such state.
  CHECK(is_job_rejected(2, "\x08\x00"sv));           // A successor with no job.
  CHECK(is_rejected(effect::queue_configure, "queue", "\x05\x09\x06\x01"sv, ""sv)); // BACKOFF 9 1
  CHECK(is_rejected(effect::queue_deliveries, "queue", "g"sv, 1, 0));
  CHECK(is_rejected(effect::cron_put, "queue", "a"sv, "@daily"sv, ""sv, "\x01x"sv));
  CHECK(is_rejected(effect::cron_times, "queue", "absent"sv, 0, 1));
  CHECK(is_rejected(effect::cron_progress, "queue", "absent"sv, 1, 0, 0, 0, 0));
  CHECK(is_rejected(effect::job_status, "queue", 1, 2, 0, 0, 0, 0, 0, 0, 0,
                    32)); // Ready and deleted.
  CHECK(is_rejected(effect::job_retire, "queue", 7));
  CHECK(is_job_rejected(2, "\x0a\x00"sv)); // A revival with no times.
  CHECK(is_rejected(effect::set_expiry, "queue", 1));
  CHECK_FALSE(is_job_rejected(2, "\x04\x01x"));
}

TEST_CASE("a batch whose length overflows is not read as complete", "[corrupt-records]") {
  simulated_disk directory;
  const std::shared_ptr<file> contents = directory.create(snapshot_name).value();
  batch_header batch{.first = 1, .payload_bytes = -sizeof(batch), .payload_checksum = checksum("")};
  const std::string_view bytes{reinterpret_cast<const char*>(&batch), sizeof(batch)};
  batch.checksum = checksum(bytes.substr(0, offsetof(batch_header, checksum)), sizeof(file_header));
  REQUIRE(write_header(*contents, {.kind = file_kind::snapshot}));
  REQUIRE(contents->write(sizeof(file_header), std::array{bytes}));

  auto reader = batch_reader::open(directory, snapshot_name, file_kind::snapshot).value();
  CHECK_FALSE(reader.read_batch_at(sizeof(file_header)).value().value().payload);
}

} // namespace
} // namespace troupe::corrupt_records_test
