#pragma once

#include "troupe/client.hpp"

namespace troupe::sdk {

/// The options of JOB.ADD. An unset option takes the queue's default.
struct job_options {
  using duration = std::chrono::milliseconds;

  struct backoff_range {
    duration base;
    duration max;
  };
  struct parent {
    std::string queue;
    std::string id;
  };

  std::optional<std::string> id{};
  std::optional<std::int32_t> priority{};
  std::optional<duration> delay{};
  std::optional<std::chrono::sys_time<duration>> at{};
  std::optional<duration> ttl{};
  std::optional<std::int64_t> attempts{};
  std::optional<std::int64_t> max_lost{};
  std::optional<backoff_range> backoff{};
  std::optional<duration> lease{};
  std::optional<duration> timeout{};
  std::optional<std::string> group{};
  std::optional<std::string> unique{};
  /// These two require `unique`.
  bool replace = false;
  std::optional<duration> debounce{};
  std::vector<parent> after{};
  bool regardless = false;
  std::optional<duration> keep{};
};

/// A job as JOB.GET shows it.
struct job_info {
  std::string id;
  /// "blocked", "delayed", "ready", "active", "done", "dead", "cancelled" or "expired".
  std::string state;
  std::string payload;
  /// The job has ended and the server has freed its payload, so `payload` is empty.
  bool is_payload_dropped = false;
  std::int64_t attempts = 0;
  std::optional<std::string> result;
  std::optional<std::string> progress;
  /// The latest errors, oldest first.
  std::vector<std::string> errors;
  /// Every field, by the server's names: `fields.at("added-at")`.
  value fields;
};

struct job_page {
  std::vector<job_info> jobs;
  /// Where the next page starts, if there is one. Pages are bounded in bytes, so a short page need
  /// not be the last.
  std::optional<std::string> next;
};

/// Adds and manages the jobs of one queue. It is cheap to copy, and thread-safe.
class queue {
public:
  queue(client connection, std::string name)
      : client_(std::move(connection)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  /// Returns the job's id. It is idempotent: a resend after a lost reply creates no second job.
  std::string add(std::string_view payload, const job_options& options = {}) const {
    return add_async(payload, options).get();
  }
  /// Blocks first while 4,096 adds of this client are in flight.
  future<std::string> add_async(std::string_view payload, const job_options& options = {}) const;

  std::optional<job_info> get(std::string_view id) const;
  /// Waits for the job to end, in any state. Returns nothing after `timeout`; zero is no limit.
  std::optional<job_info> wait(std::string_view id, std::chrono::milliseconds timeout = {}) const {
    return wait_async(id, timeout).get();
  }
  future<std::optional<job_info>> wait_async(std::string_view id,
                                             std::chrono::milliseconds timeout = {}) const;
  job_page list(std::string_view state, std::string_view cursor = "0",
                std::size_t count = 100) const;

  /// These two return the job's new state.
  std::string cancel(std::string_view id) const {
    return call_queue_command("JOB.CANCEL", id).string();
  }
  std::string retry(std::string_view id) const {
    return call_queue_command("JOB.RETRY", id).string();
  }
  /// Returns whether the job existed.
  bool remove(std::string_view id) const { return call_queue_command("JOB.DEL", id).boolean(); }
  /// Retries the dead jobs, and returns their number.
  std::int64_t redrive() const { return call_queue_command("QUEUE.REDRIVE").integer(); }

  /// Returns the map of QUEUE.STATS: `stats().at("ready").integer()`.
  value stats() const { return call_queue_command("QUEUE.STATS"); }
  void pause() const { call_queue_command("QUEUE.PAUSE"); }
  void resume() const { call_queue_command("QUEUE.RESUME"); }

  /// Waits for a connection to the queue's shard, and returns its server's limits.
  server_limits get_limits() const;

  /// Adds a job whenever the cron expression matches the local time in `zone`.
  void schedule(std::string_view entry, std::string_view expression, std::string_view payload,
                std::string_view zone = "UTC", const job_options& options = {}) const;
  bool unschedule(std::string_view entry) const {
    return call_queue_command("CRON.DEL", entry).boolean();
  }

private:
  template <class... Arguments>
  value call_queue_command(std::string_view command_name, Arguments... arguments) const {
    return client_.call(command_name, name_, arguments...);
  }

  client client_;
  std::string name_;
};

} // namespace troupe::sdk
