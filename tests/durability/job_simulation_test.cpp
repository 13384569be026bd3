#include "durability/job_model.hpp"
#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "durability/simulation.hpp"
#include "store/jobs/job_registry.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::job_simulation_test {
namespace {

constexpr std::uint64_t disk_capacity_bytes = std::uint64_t{64} << 20;
/// The number of the last command is stored as an expiry time, since setting that adds no data.
constexpr std::int64_t version_base_ms = 9'000'000'000'000;

/// How often the runs reached the situations that they are for.
struct coverage {
  int memory_rejections = 0;
  int disk_rejections = 0;
  int isolated_deliveries = 0;
  int revivals = 0;
};

/// Every fourth is large enough to be shared.
std::string make_payload(std::size_t id) {
  return fmt::format("job{}{}", id,
                     std::string(id % 12 == 0  ? 40'000
                                 : id % 4 == 0 ? 5000
                                               : 0,
                                 'x'));
}

/// Producers, crashing workers, steps of the wall clock, a memory limit, a full disk and power
/// cuts, against a `job_model`. Only adds may be rejected, and only while memory or the disk is
/// short.
///
/// Each command runs in a transaction that also stores its number. After a power cut that number
/// says which of the model's past versions the server must equal.
class job_simulation {
public:
  job_simulation(std::uint64_t seed, coverage& counts)
      : random_(seed), disk_(seed), counts_(counts) {
    model_.limit = {random_below(2) * 4, random_below(2) * 5, random_below(3), random_below(3)};
    disk_.set_capacity(disk_capacity_bytes);
  }

  void run(int steps) {
    start();
    query("SET version marker");
    configure();
    node_->run_until_idle();
    for (; steps > 0; --steps) {
      run_random_action();
      for (int work = random_below(4); work > 0; --work)
        node_->io.step();
      if (is_one_in(40))
        node_->storage.get_snapshots().save([](std::expected<void, error>) {});
      if (is_one_in(50))
        cut_power();
    }
    drain();
  }

private:
  struct version {
    std::size_t number;
    log_position awaited;
    job_model state;
  };
  struct delivery {
    std::size_t id;
    std::int64_t token;
    std::size_t version;
  };

  int random_below(std::size_t bound) { return static_cast<int>(random_.next_below(bound)); }
  bool is_one_in(int denominator) { return random_below(denominator) == 0; }
  std::size_t choose_recent_job() {
    return model_.jobs.size() - 1 - random_below(std::min<std::size_t>(model_.jobs.size(), 20));
  }

  std::vector<std::string> query(const std::string& line) {
    return node_->run({.commands = {line}, .time_ms = now_}).value().reply;
  }

  /// The caller then changes the model and calls `record_version`.
  std::optional<std::vector<std::string>> try_send(const std::string& line) {
    while (node_->storage.needs_backpressure() && node_->io.step()) {
    }
    const std::string version_command =
        fmt::format("PEXPIREAT version {}", version_base_ms + version_ + 1);
    auto result = node_->run({.commands = {line, version_command}, .time_ms = now_});
    if (!result)
      return std::nullopt;
    ++version_;
    awaited_ = result->awaited;
    result->reply.pop_back();
    return result->reply;
  }
  std::vector<std::string> send(const std::string& line) {
    auto reply = try_send(line);
    if (!reply)
      FAIL(line << " was rejected; notices: " << node_->notices);
    return std::move(reply).value();
  }
  void record_version() { history_.push_back({version_, awaited_, model_}); }

  void expect_reply(const std::string& line, const std::string& first_word) {
    check_reply(line, send(line).at(0), first_word);
  }
  void check_reply(const std::string& line, const std::string& reply,
                   const std::string& first_word) {
    INFO(line.substr(0, 20) << " ... "
                            << line.substr(line.size() - std::min<std::size_t>(line.size(), 100))
                            << " as version " << version_);
    REQUIRE(reply.substr(0, reply.find(' ')) == first_word);
    record_version();
  }

  void configure() {
    const auto rate = [](int count) {
      return fmt::format("{} {}", count, count > 0 ? job_model::rate_period_ms : 0);
    };
    const job_model::limits& limit = model_.limit;
    expect_reply(
        fmt::format("QUEUE.CONFIG q CONCURRENCY {} RATE {} GROUP-CONCURRENCY {} GROUP-RATE {} "
                    "ATTEMPTS {} MAX-LOST {} LEASE {} MAXLEN {} BACKOFF {} {}",
                    limit.concurrency, rate(limit.rate), limit.group_concurrency,
                    rate(limit.group_rate), job_model::attempts, job_model::max_lost,
                    job_model::lease_ms, job_model::max_length, job_model::backoff_ms,
                    job_model::backoff_ms),
        "OK");
  }

  void run_random_action() {
    const int choice = model_.jobs.empty() ? 0 : random_below(100);
    if (choice < 25) {
      add();
    } else if (choice < 52) {
      take(is_one_in(2));
    } else if (choice < 79) {
      settle_delivery();
    } else if (choice < 81) {
      retry();
    } else if (choice < 82) {
      limit_memory();
    } else if (choice < 83) {
      fill_or_free_disk();
    } else if (choice < 84) {
      step_wall_clock();
    } else if (choice < 86) {
      const std::size_t id = choose_recent_job();
      expect_reply(fmt::format("JOB.CANCEL q {}", id), model_.cancel(id, now_));
    } else if (choice < 87) {
      const std::size_t id = choose_recent_job();
      expect_reply(fmt::format("JOB.DEL q {}", id), model_.erase(id, now_));
    } else if (choice < 88) {
      model_.set_group_concurrency(random_below(3));
      configure();
    } else {
      advance_time(random_below(300));
    }
  }

  void retry() {
    std::size_t id = choose_recent_job();
    for (const job_model::job& each_job : model_.jobs)
      if (each_job.state == "dead" && each_job.is_revivable && is_one_in(2))
        id = each_job.awaited_parents.at(random_below(each_job.awaited_parents.size()));
    const std::string& state = model_.jobs[id].state;
    if ((state != "dead" && state != "cancelled" && state != "expired") ||
        model_.has_competing_revivals())
      return;
    if (const auto fields = query(fmt::format("JOB.GET q {}", id));
        std::ranges::find(fields, "payload")[1].empty()) {
      REQUIRE(state != "dead");
      return expect_reply(fmt::format("JOB.RETRY q {}", id), "ERR");
    }
    const auto count_dead = [&] {
      return std::ranges::count(model_.jobs, "dead", &job_model::job::state);
    };
    const auto dead_before = count_dead();
    expect_reply(fmt::format("JOB.RETRY q {}", id), model_.retry(id, now_));
    counts_.revivals += dead_before - count_dead() > 1 ? 1 : 0;
    advance_time(0); // A revived job may be past its TTL.
  }

  void limit_memory() {
    is_memory_limited_ = !is_memory_limited_;
    node_->keyspace().limits().set_memory_limit(
        is_memory_limited_ ? std::max<std::int64_t>(get_used_memory() - random_below(60'000), 1)
                           : 0);
  }

  void fill_or_free_disk() {
    node_->storage.tick();
    node_->run_until_idle();
    is_disk_full_ = !is_disk_full_;
    is_disk_full_ ? disk_.consume_free_space() : disk_.set_capacity(disk_capacity_bytes);
    node_->storage.tick();
    node_->run_until_idle();
  }

  /// The step is synced, since a restart cannot tell one that was not from downtime.
  void step_wall_clock() {
    wall_offset_ms_ +=
        (is_one_in(2) ? 1 : -1) * (is_one_in(2) ? 10 + random_below(600) : 6 * 3'600'000);
    node_->set_wall_offset(wall_offset_ms_);
    model_.set_wall_offset(wall_offset_ms_);
    advance_time(0);
    node_->run_until_idle();
  }

  void add() {
    const std::string id = std::to_string(model_.jobs.size());
    job_model::job requested{.priority = random_below(3) / 2,
                             .time = now_ + (is_one_in(4) ? random_below(500) : 0)};
    requested.follows_wall_clock = is_one_in(2);
    std::string line =
        fmt::format("JOB.ADD q {} ID {} PRIORITY {} {} {}", make_payload(model_.jobs.size()), id,
                    requested.priority, requested.follows_wall_clock ? "AT" : "DELAY",
                    requested.time + (requested.follows_wall_clock ? wall_offset_ms_ : -now_));
    if (!is_one_in(4))
      line += " GROUP " + (requested.group = std::to_string(random_below(3)));
    if (is_one_in(6))
      line += " UNIQUE " + (requested.unique = std::to_string(random_below(2)));
    if (is_one_in(8))
      line += fmt::format(" TTL {}", *(requested.expiry = now_ + 1 + random_below(800)) - now_);
    while (!model_.jobs.empty() && is_one_in(4))
      line += fmt::format(" AFTER q {}", requested.parents.emplace_back(choose_recent_job()));
    requested.ignores_parent_failure = !requested.parents.empty() && is_one_in(3);
    line += requested.ignores_parent_failure ? " REGARDLESS" : "";
    const auto reply = try_send(line);
    if (!reply)
      return check_rejection();
    check_reply(line, reply->at(0), model_.add(requested, now_));
    if (const auto repeated = reply->at(0) == id && is_one_in(5) ? try_send(line) : std::nullopt)
      check_reply(line, repeated->at(0), id);
  }

  void check_rejection() {
    if (!node_->keyspace().limits().check_write(0, write_kind::grows)) {
      REQUIRE(is_disk_full_);
      ++counts_.disk_rejections;
      return;
    }
    REQUIRE(is_memory_limited_);
    REQUIRE(get_job_registry(node_->keyspace().context()).history_payloads.get_total_bytes() == 0);
    ++counts_.memory_rejections;
  }

  bool take(bool is_managed) {
    const auto allowed = model_.get_candidates(now_);
    const auto reply = send(is_managed ? "JOB.TAKE PREFETCH 0 QUEUES q" : "JOB.TAKE QUEUES q");
    INFO("JOB.TAKE as version " << version_);
    REQUIRE(reply.empty() == allowed.empty());
    if (!reply.empty()) {
      const delivery taken{std::stoul(reply.at(1)), std::stoll(reply.at(2)), version_};
      REQUIRE(std::ranges::count(allowed, taken.id) == 1);
      REQUIRE(taken.token > std::exchange(last_token_, taken.token));
      REQUIRE(std::stoi(reply.at(3)) == model_.jobs[taken.id].failures + 1);
      REQUIRE((reply.at(4) == make_payload(taken.id)));
      REQUIRE(model_.take(taken.id, taken.token, is_managed, now_));
      const bool is_isolated = model_.jobs[taken.id].awaits_start;
      REQUIRE((is_managed && reply.at(7) == "2") == is_isolated);
      counts_.isolated_deliveries += is_isolated ? 1 : 0;
      deliveries_.push_back(taken);
    }
    record_version();
    return !reply.empty();
  }

  void settle_delivery(const delivery& active, const std::string& verb) {
    const std::string_view extra_args = verb == "FAIL"    ? " no"
                                        : verb == "START" ? " START"
                                        : verb == "ACK"   ? " RESULT sent"
                                                          : "";
    expect_reply(fmt::format("JOB.{} q {} {}{}", verb == "START" ? "TOUCH" : verb, active.id,
                             active.token, extra_args),
                 model_.settle_delivery(verb, active.id, active.token, now_));
  }

  /// A delivery may be settled never, late or repeatedly, as by a worker that crashes, stalls or
  /// repeats.
  void settle_delivery() {
    constexpr std::array verbs{"ACK", "ACK", "ACK", "FAIL", "FAIL", "RELEASE", "TOUCH", "START"};
    if (!deliveries_.empty())
      settle_delivery(deliveries_.rbegin()[random_below(
                          std::min<std::size_t>(deliveries_.size(), is_one_in(5) ? 20 : 3))],
                      verbs[random_below(verbs.size())]);
  }

  void advance_time(int ms) {
    node_->catch_up(now_ += ms);
    model_.advance_time(now_);
    record_version();
  }

  /// Each job's state, failures and lost leases.
  std::string describe_server_jobs(std::size_t jobs) {
    std::string text;
    for (std::size_t id = 0; id < jobs; ++id) {
      const auto map = query(fmt::format("JOB.GET q {}", id));
      const auto field = [&](const char* name) { return std::ranges::find(map, name)[1]; };
      text += map.size() == 1
                  ? "deleted; "
                  : fmt::format("{} {} {}; ", field("state"), field("attempts"), field("lost"));
    }
    return text;
  }
  static std::string describe_model_jobs(const job_model& state) {
    std::string text;
    for (const job_model::job& each_job : state.jobs)
      text += each_job.state == "deleted"
                  ? "deleted; "
                  : fmt::format("{} {} {}; ", each_job.state,
                                each_job.failures +
                                    (each_job.state == "active" || each_job.state == "done"),
                                each_job.lost);
    return text;
  }

  /// Every job is as the model has it, and the counts add up, so each is in exactly one state.
  void compare_with_model() {
    REQUIRE(describe_server_jobs(model_.jobs.size()) == describe_model_jobs(model_));
    const auto counts = query("QUEUE.STATS q");
    for (std::size_t at = 0; at < 16; at += 2)
      REQUIRE(std::stol(counts.at(at + 1)) ==
              std::ranges::count(model_.jobs, counts[at], &job_model::job::state));
  }

  void start() {
    node_.emplace(disk_, make_small_file_settings(sync_policy::always),
                  random_.next_below(UINT32_MAX), now_);
    node_->set_wall_offset(wall_offset_ms_);
    REQUIRE(node_->load());
    is_memory_limited_ = false;
  }

  void cut_power() {
    compare_with_model();
    std::size_t acknowledged = 0;
    for (const version& candidate : history_)
      acknowledged = node_->is_committed(candidate.awaited) ? candidate.number : acknowledged;
    node_.reset();
    disk_.cut_power();
    now_ += random_below(1000);
    start();

    version_ = std::stoll(query("PEXPIRETIME version").at(0)) - version_base_ms;
    REQUIRE(version_ >= acknowledged);
    // Timer callbacks since that command may have been stored too.
    std::erase_if(history_, [&](const version& candidate) {
      return candidate.number != version_ || describe_server_jobs(candidate.state.jobs.size()) !=
                                                 describe_model_jobs(candidate.state);
    });
    REQUIRE_FALSE(history_.empty());
    model_ = history_.front().state;
    model_.set_wall_offset(wall_offset_ms_);
    model_.restart(now_);
    std::erase_if(deliveries_,
                  [&](const delivery& active) { return active.version > acknowledged; });
    last_token_ = deliveries_.empty() ? 0 : deliveries_.back().token;
    history_.clear();
    awaited_ = 0;
    record_version();
    advance_time(0);
  }

  /// A worker that runs four jobs at once, or an isolated one alone. Starting `poison_id` crashes
  /// it.
  void run_worker(std::size_t poison_id) {
    std::vector<delivery> running;
    std::optional<delivery> isolated;
    while (running.size() < 4 && !isolated && take(true)) {
      if (model_.jobs[deliveries_.back().id].awaits_start)
        isolated = deliveries_.back();
      else
        running.push_back(deliveries_.back());
    }
    if (std::ranges::contains(running, poison_id, &delivery::id))
      return;
    for (const delivery& active : running)
      settle_delivery(active, "ACK");
    if (isolated)
      settle_delivery(*isolated, "START");
    if (isolated && isolated->id != poison_id)
      settle_delivery(*isolated, "ACK");
  }

  /// Memory and the disk stay as they are.
  void drain() {
    wall_offset_ms_ += 30 * 24 * std::int64_t{3'600'000}; // Past every AT.
    step_wall_clock();
    advance_time(job_model::lease_ms);
    const job_model before = model_;
    const std::size_t poison_id =
        std::ranges::find(before.jobs, "ready", &job_model::job::state) - before.jobs.begin();
    for (int rounds = 0; rounds < 400 && model_.count_unfinished() > 0; ++rounds) {
      run_worker(poison_id);
      advance_time(250);
    }
    REQUIRE(model_.count_unfinished() == 0);
    for (std::size_t id = 0; id < before.jobs.size(); ++id)
      if (id != poison_id && !before.jobs[id].has_ended() &&
          before.jobs[id].lost < job_model::max_lost)
        REQUIRE((model_.jobs[id].state != "dead" || model_.jobs[id].is_revivable));
    compare_with_model();
  }

  random_source random_;
  simulated_disk disk_;
  std::optional<simulated_node> node_;
  job_model model_;
  coverage& counts_;
  bool is_memory_limited_ = false;
  bool is_disk_full_ = false;
  std::int64_t wall_offset_ms_ = 0;
  std::int64_t now_ = 1'700'000'000'000;
  std::size_t version_ = 0;
  log_position awaited_ = 0;
  std::vector<version> history_;
  std::vector<delivery> deliveries_;
  std::int64_t last_token_ = 0;
};

TEST_CASE("through crashes, clock steps, lack of space and power cuts a queue follows its model",
          "[jobs][simulation]") {
  coverage counts;
  allocated_bytes = 0; // Other tests free memory here that their servers' threads allocated.
  for (std::uint64_t run = 0; run < (is_long_run() ? 1000 : 20); ++run) {
    INFO("seed " << get_test_seed() + run);
    job_simulation{get_test_seed() + run, counts}.run(400);
  }
  CHECK(counts.memory_rejections > 0);
  CHECK(counts.disk_rejections > 0);
  CHECK(counts.isolated_deliveries > 0);
  CHECK(counts.revivals > 0);
}

// The simulation first broke its fairness rule at seed 695. In both sections `waiting` has a job to
// deliver at every JOB.TAKE, and none for a moment between two of them.
TEST_CASE("a tenant group keeps its round-robin position when its next job ends and another "
          "becomes ready",
          "[jobs][fairness]") {
  std::int64_t now_ms = 1'700'000'000'000;
  simulated_keyspace server{0, now_ms};
  const auto run_command = [&](const test_command& command) {
    return server.run({.commands = {command}, .time_ms = now_ms}).value().reply;
  };
  const auto complete_next_job = [&] {
    const auto job = run_command("JOB.TAKE QUEUES q");
    REQUIRE(run_command({"JOB.ACK", "q", job.at(1), job.at(2)}).at(0) == "OK");
    return job[1];
  };
  run_command("JOB.ADD q x ID busy1 GROUP busy");
  run_command("JOB.ADD q x ID busy2 GROUP busy");
  SECTION("one job expires before the delay of the next ends") {
    run_command("JOB.ADD q x ID first GROUP waiting TTL 100");
    run_command("JOB.ADD q x ID second GROUP waiting DELAY 200");
    REQUIRE(complete_next_job() == "busy1");
    server.catch_up(now_ms += 300);
  }
  SECTION("cancelling one job unblocks the next") {
    run_command("JOB.ADD q x ID first GROUP waiting");
    run_command("JOB.ADD q x ID second GROUP waiting AFTER q first REGARDLESS");
    REQUIRE(complete_next_job() == "busy1");
    run_command("JOB.CANCEL q first");
  }
  CHECK(complete_next_job() == "second");
  CHECK(complete_next_job() == "busy2");
}

} // namespace
} // namespace troupe::job_simulation_test
