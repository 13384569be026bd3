#include "durability/simulation.hpp"

#include "durability/workload.hpp"
#include "support/test_settings.hpp"

namespace troupe {

namespace {

using action = simulated_disk::action;
using call_result = simulated_disk::call_result;

constexpr int requests_per_run = 24;
constexpr std::uint64_t workload_scale = 4;

class simulation {
public:
  simulation(const scenario& plan, model::state_map& state_cache)
      : plan_(plan), random_(plan.seed), requests_(plan.seed, workload_scale),
        disk_(plan.seed + plan.faulty_call), model_(state_cache) {
    disk_.before_call = [this](action operation, const std::string& name) {
      return intercept_disk_call(operation, name);
    };
  }

  std::expected<std::uint64_t, error> run() {
    // One more run after the fault shows that the directory is still writable.
    for (int run_index = 0, runs_after_fault = 0;
         run_index < plan_.run_count && runs_after_fault < 2; ++run_index) {
      TRY(start(run_index == 0 || random_.next_below(6) != 0));
      TRY(run_workload());
      runs_after_fault += call_count_ > plan_.faulty_call ? 1 : 0;
    }
    TRY(start(true));
    return call_count_;
  }

private:
  call_result intercept_disk_call(action operation, const std::string& name) {
    while (node_->io.is_in_job() && random_.next_below(4) == 0 && step()) {
    }
    if (!crash_ && call_count_++ == plan_.faulty_call) {
      is_fault_injected_ = true;
      if (plan_.injected == fault::power_cut || plan_.injected == fault::kill)
        return simulate_crash(operation, plan_.injected);
      // The data of a failed sync is lost, as in a power cut.
      lost_cache_ |= operation == action::sync;
      disk_.full = plan_.injected == fault::no_space;
      return disk_.full ? call_result::no_space : call_result::io_error;
    }
    if (crash_)
      return simulate_crash(operation, *crash_);
    return plan_.should_skip_call && plan_.should_skip_call(operation, name) ? call_result::skip
                                                                             : call_result::proceed;
  }

  /// Running jobs cannot be stopped, so they continue, but their calls have no effect.
  call_result simulate_crash(action operation, fault crash_kind) {
    if (!std::exchange(crash_, crash_kind) && operation == action::write)
      return call_result::io_error; // A part of it is written.
    return operation == action::sync || operation == action::write ? call_result::skip
                                                                   : call_result::io_error;
  }

  bool is_alive() const { return !crash_ && !node_->failed; }

  bool step() {
    if (!is_alive() || !node_->io.step())
      return false;
    if (!node_->failed)
      model_.record_replies(*node_);
    return true;
  }
  void run_until_idle() {
    while (step()) {
    }
  }

  void stop_node() {
    node_.reset();
    if (std::exchange(crash_, std::nullopt) == fault::power_cut) {
      disk_.cut_power();
      lost_cache_ = true;
    }
    disk_.full = false;
  }

  std::expected<void, error> start(bool uses_planned_log_mode) {
    const bool had_log = node_ && node_->settings.keep_log;
    const durability settings = make_small_file_settings(
        plan_.sync.value_or(sync_policy::always), plan_.sync.has_value() == uses_planned_log_mode);
    for (bool loaded = false; !loaded;) {
      stop_node();
      is_fault_injected_ = false;
      node_.emplace(disk_, settings, random_.next_below(UINT64_MAX), now_ms_ += 100);
      const std::expected<void, error> result = node_->load();
      if (!result && !is_fault_injected_)
        return make_error("the server did not start: {}", result.error().message());
      loaded = result && !crash_;
    }
    const bool are_replies_durable =
        had_log && (settings.sync == sync_policy::always || !lost_cache_);
    lost_cache_ = false;
    return model_.check(node_->dump(), now_ms_, are_replies_durable);
  }

  std::expected<void, error> run_workload() {
    for (int count = 0; count < requests_per_run && is_alive(); ++count) {
      if (!node_->storage.needs_backpressure())
        send(model_.size() == 0 ? requests_.make_initial_request(now_ms_)
                                : requests_.next(now_ms_));
      if (random_.next_below(10) == 0)
        save();
      if (random_.next_below(10) == 0)
        advance_one_second();
      for (std::uint64_t steps = random_.next_below(6); steps > 0 && step(); --steps) {
      }
    }
    if (is_fault_injected_ && is_alive())
      TRY(check_writes_resume());
    const std::uint64_t end = random_.next_below(4);
    if (end == 0 && is_alive())
      TRY(shut_down());
    if (!crash_)
      crash_ = end == 1 || (node_->failed && end == 2) ? fault::kill : fault::power_cut;
    return {};
  }

  bool send(request next_request) {
    auto result = node_->run(next_request);
    if (result) {
      model_.add(std::move(next_request), std::move(*result));
      model_.record_replies(*node_);
    }
    return result.has_value();
  }

  void save() {
    node_->storage.get_snapshots().save(
        [this, covered = model_.size()](std::expected<void, error> saved) {
          if (saved)
            model_.require(covered);
        });
  }

  void advance_one_second() {
    if (random_.next_below(2) == 0)
      disk_.full = false;
    node_->catch_up(now_ms_ += 1000);
    node_->storage.tick();
    const std::size_t acknowledged = model_.acknowledged();
    if (!node_->settings.keep_log || plan_.sync != sync_policy::everysec ||
        random_.next_below(2) == 0)
      return;
    run_until_idle();
    if (is_alive() && !node_->storage.get_log_writer()->get_last_error())
      model_.require(acknowledged);
  }

  std::expected<void, error> check_writes_resume() {
    disk_.full = false;
    for (int ticks = 0; ticks < 2; ++ticks) {
      run_until_idle();
      node_->storage.tick();
    }
    run_until_idle();
    if (is_alive())
      send({.commands = {"SET resumed yes"}, .time_ms = now_ms_});
    run_until_idle();
    if (is_alive() &&
        (model_.acknowledged() != model_.size() || node_->storage.get_snapshots().is_saving() ||
         !node_->dump().keys.contains("0/resumed")))
      return error{"writes did not resume after the disk recovered"};
    return {};
  }

  std::expected<void, error> shut_down() {
    bool closed = false;
    node_->storage.close(!node_->settings.keep_log, [&](std::expected<void, error> result) {
      closed = true;
      model_.record_replies(*node_);
      if (result)
        model_.require(model_.acknowledged());
    });
    run_until_idle();
    return closed || !is_alive() ? std::expected<void, error>{}
                                 : error{"the shutdown did not complete"};
  }

  const scenario& plan_;
  random_source random_;
  workload requests_;
  simulated_disk disk_;
  model model_;
  std::optional<simulated_node> node_;
  std::int64_t now_ms_ = 1'700'000'000'000;
  std::uint64_t call_count_ = 0;
  std::optional<fault> crash_;
  bool is_fault_injected_ = false; // The fault was injected in this run.
  bool lost_cache_ = false;
};

} // namespace

std::expected<std::uint64_t, error> simulate(const scenario& plan, model::state_map& state_cache) {
  auto result = simulation{plan, state_cache}.run();
  if (result)
    return result;
  return make_error("seed {}, policy {}, fault {} at call {}: {}", plan.seed,
                    plan.sync ? static_cast<int>(*plan.sync) : -1, static_cast<int>(plan.injected),
                    plan.faulty_call, result.error().message());
}

std::uint64_t get_sample_stride() {
  return std::stoull(get_env_or("TROUPE_TEST_STRIDE", "1"));
}

bool is_long_run() {
  return !get_env_or("TROUPE_TEST_LONG", "").empty();
}

} // namespace troupe
