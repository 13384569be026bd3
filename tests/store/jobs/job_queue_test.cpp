#include "store/jobs/job_retention.hpp"
#include "store/jobs/job_rules.hpp"
#include "store/replay/replay.hpp"
#include "store/replay/snapshot_walk.hpp"
#include "store/types/string_key.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <functional>
#include <set>

namespace troupe::job_queue_test {
namespace {

using namespace std::chrono_literals;

/// The job rules over a dataset, without a server.
struct dataset_fixture {
  dataset_fixture() { data.context().now = store_time{1'700'000'000s}; }

  queue_key open_queue() const { return queue_key{key{data.db(0), "q"}}; }
  job_rules make_rules() { return {data.context(), null_job_observer}; }

  void add_jobs(int count,
                const std::function<void(job_request&, const std::string&)>& customize_request) {
    queue_key queue = open_queue();
    const std::string payload(128, 'p');
    for (int number = 0; number < count; ++number) {
      const std::string name = std::to_string(data.context().random.next_below(100));
      job_request request;
      request.payload = payload;
      customize_request(request, name);
      if (!make_rules().enqueuer().add_job(queue, request))
        FAIL("add_job failed");
    }
  }

  /// Formats every record as text.
  std::multiset<std::string> dump_records() const {
    std::multiset<std::string> lines;
    const queue_key queue = open_queue();
    queue->for_each_job([&](const job& stored_job) {
      lines.insert(fmt::format("{} {} {} {} {} {}", stored_job.number(),
                               get_state_name(stored_job.state()), stored_job.run().token,
                               stored_job.priority(), queue->make_record(stored_job).group,
                               stored_job.attributes()));
    });
    queue->scheduler().groups().for_each([&](const tenant_group& group) {
      for (const auto item : group.deliveries.bursts())
        lines.insert(fmt::format("group {} {}", group.name(), item.count));
    });
    queue->producers().for_each([&](const producer& source) {
      lines.insert(fmt::format("producer {} {}", source.name(), source.dedup_records().size()));
    });
    queue->cron_entries().for_each(
        [&](const cron_entry& entry) { lines.insert(fmt::format("cron {}", entry.name())); });
    for (const auto& [block, mask] : queue->get_succeeded().get_blocks())
      lines.insert(fmt::format("succeeded {} {}", block, mask));
    return lines;
  }

  /// Modifies every kind of record.
  void mutate_queue(int count) {
    add_jobs(count, [&](job_request& request, const std::string& name) {
      request.group = request.producer = name;
      request.sequence = data.context().last_job;
    });
    queue_key queue = open_queue();
    const std::string name = std::to_string(data.context().random.next_below(20));
    if (queue->cron_entries().find(name) != nullptr)
      queue.remove_cron(name);
    else
      REQUIRE(make_rules().cron().set_entry(queue, name, "@daily", "UTC", {}));
    for (int remaining = count; remaining > 0; remaining -= 2) {
      const job& taken = *make_rules().delivery().take_job(queue);
      if (remaining % 3 == 0)
        make_rules().control().erase_job(queue, taken);
      else if (remaining % 5 == 0 && make_rules().delivery().acknowledge_job(
                                         queue, {job_id{taken}, taken.run().token}, {}))
        job_retention{data.context().jobs->dependencies}.trim_history(queue);
      else if (!make_rules().delivery().fail_job(queue, {job_id{taken}, taken.run().token}, "no",
                                                 std::nullopt))
        FAIL("fail_job failed");
    }
  }

  key_observer null_key_observer;
  job_observer null_job_observer;
  dataset data{null_key_observer, 1, get_test_seed()};
};

TEST_CASE_METHOD(dataset_fixture,
                 "guarantee 12: jobs that become due together are processed in bounded slices",
                 "[jobs]") {
  const store_time due = data.context().now + 1h;
  add_jobs(10'000, [&](job_request& request, const std::string&) { request.at = due; });
  queue_key queue = open_queue();
  CHECK(queue->get_next_work_time() == due);
  data.context().now = due;
  CHECK_FALSE(make_rules().timers().run_expired_timers(queue));
  CHECK(queue->count(job_state::ready) == job_transitions::max_steps_per_call);
  while (!make_rules().timers().run_expired_timers(queue)) {
  }
  CHECK(queue->count(job_state::ready) == 10'000);
  CHECK(queue->get_next_work_time() == never);
}

TEST_CASE_METHOD(dataset_fixture, "a waiting job takes at most 80 bytes beyond its payload",
                 "[jobs]") {
  constexpr int count = 100'000;
  const bool is_delayed = GENERATE(false, true);
  const std::int64_t bytes_before = allocated_bytes;
  add_jobs(count, [&](job_request& request, const std::string& name) {
    request.group = name;
    request.options.set(setting::priority, static_cast<int>(data.context().random.next_below(10)));
    request.options.set(setting::delay, is_delayed ? 1000 : 0);
  });
  CHECK((allocated_bytes - bytes_before) / count <= 128 + 80);
}

TEST_CASE("a snapshot holds a queue as it was, and all its memory is freed", "[jobs]") {
  const std::int64_t bytes_before = allocated_bytes;
  {
    dataset_fixture source;
    setting_values settings = setting_values::defaults();
    settings.set(setting::group_rate_count, 1000);
    settings.set(setting::group_rate_period, 1000);
    source.open_queue().configure(settings, "");
    source.mutate_queue(3000);
    const bool deletes_queue = GENERATE(false, true);
    for (int snapshot = 0; snapshot < 2; ++snapshot) {
      const auto expected = source.dump_records();
      const job_number last_job = source.data.context().last_job;
      string_key{key{source.data.db(0), "cached"}}.assign("text", std::nullopt);
      snapshot_walk walk{source.data};
      source.data.db(0).clear_unpinned();
      for (int slice = 0; !walk.advance(4096); ++slice) {
        if (snapshot == 1 && deletes_queue && slice == 20)
          source.open_queue().erase();
        else
          source.mutate_queue(10);
      }
      std::string saved;
      const output_buffer output = walk.take();
      for (const std::string_view piece : output.get_chunks())
        saved += piece;
      dataset_fixture loaded;
      REQUIRE(replayer{loaded.data}.apply(saved, {}));
      CHECK((loaded.dump_records() == expected));
      CHECK(loaded.data.context().last_job == last_job);
    }
  }
  CHECK(allocated_bytes == bytes_before);
}

} // namespace
} // namespace troupe::job_queue_test
