#pragma once

#include "store/base/clock.hpp"
#include "store/jobs/job_bytes.hpp"
#include "store/jobs/record_bytes.hpp"

#include <optional>

namespace troupe {

/// The numbers are on disk.
enum class job_state : std::uint8_t {
  blocked,
  delayed,
  ready,
  active,
  done,
  dead,
  cancelled,
  expired,
};

constexpr auto job_state_names = std::to_array<std::string_view>(
    {"blocked", "delayed", "ready", "active", "done", "dead", "cancelled", "expired"});

constexpr std::string_view get_state_name(job_state state) {
  return job_state_names[static_cast<std::size_t>(state)];
}
constexpr bool has_ended(job_state state) {
  return state >= job_state::done;
}
constexpr bool has_failed(job_state state) {
  return state > job_state::done;
}

/// Whether the server may evict a job in `state`. A dead job stays until a client acts on it.
constexpr bool is_history(job_state state) {
  return has_ended(state) && state != job_state::dead;
}

/// Jobs are numbered in order of arrival, across all queues, and no number is used twice.
using job_number = std::uint64_t;
using delivery_token = std::uint64_t;

constexpr int token_bits = 56;
constexpr int job_time_bits = 44;
/// Later than any time that a client can specify.
constexpr store_time never{std::chrono::milliseconds{(std::int64_t{1} << job_time_bits) - 1}};

/// The part of a job that changes as it moves from state to state.
struct job_status {
  job_state state = job_state::ready;
  std::int32_t priority = 0;
  /// Blocked or delayed: the due time. Ready: when it became ready. Active: the delivery's
  /// deadline. Finished: the end time.
  store_time time;
  /// Blocked or delayed: `time` holds the Unix time given with AT.
  bool follows_wall_clock = false;

  due_time get_due_time() const {
    return follows_wall_clock ? due_time{unix_ms{time.time_since_epoch()}} : due_time{time};
  }
  void set_due_time(due_time due) {
    time = store_time{due.get_duration()};
    follows_wall_clock = due.follows_wall_clock();
  }

  /// Delivery state, which most waiting jobs do not allocate.
  struct progress {
    bool operator==(const progress&) const = default;

    /// The TTL deadline before the first delivery, or the eviction time once finished; zero for
    /// none.
    store_time deadline;
    /// The start of the latest delivery.
    store_time started;
    std::uint32_t failures = 0;
    std::uint32_t lost = 0;
    delivery_token token : token_bits = 0;
    /// Cancelled while active; the worker has not been notified yet.
    bool cancelling : 1 = false;
    /// Delivered by a JOB.TAKE with PREFETCH, whose worker reports the timeout itself.
    bool is_managed : 1 = false;
    /// Delivered to run in isolation, and its worker has not started it yet.
    bool awaits_start : 1 = false;
    /// Blocked until the job that holds its unique key has ended.
    bool is_successor : 1 = false;
    /// Done and deleted: only its dependants can still read its result.
    bool is_deleted : 1 = false;
    bool is_payload_dropped : 1 = false;
    /// Done, but its result could not be stored.
    bool is_result_lost : 1 = false;
  } run;
};

/// The optional parts of a job, each a byte string. The numbers are on disk.
enum class job_attribute : std::uint8_t {
  id = 0,
  unique = 1,
  options = 2,
  parents = 3,
  result = 4,
  progress = 5,
  errors = 6,
  settlements = 7,
  /// Only in formats 1 and 2; `queue_lifecycle::resume_queues` converts it into a job.
  successor = 8,
  /// A bit for each parent, set while the job waits for it. All are set if the attribute is absent.
  awaited_parents = 9,
  /// On a job that died because of a parent: its due time and deadline, for when it is revived.
  revival = 10,
};

/// Finds an attribute in an encoded attribute list.
std::optional<std::string_view> find_encoded_attribute(std::string_view attributes,
                                                       job_attribute kind);
/// Returns the encoded list with attribute `changed` set to `bytes`, or removed.
std::string replace_attribute(std::string_view attributes, job_attribute changed,
                              std::optional<std::string_view> bytes);

/// The stored fields of a job, as views.
struct job_record {
  job_number number = 0;
  store_time added;
  job_status status;
  std::string_view group;
  std::string_view attributes;
  std::string_view payload;
  /// The block that holds a large `payload`, if it can be shared.
  shared_bytes payload_owner;
};

/// A job in memory: these 32 bytes and then its payload. Attributes and `job_status::run` are in a
/// second block, which a plain job lacks until it is delivered.
class job {
public:
  static constexpr int group_bits = 28;

  static job* make(const job_record& record, std::uint32_t group);
  static void destroy(job* target) noexcept;

  job_number number() const { return number_; }
  job_state state() const { return static_cast<job_state>(state_); }
  std::int32_t priority() const { return priority_; }
  store_time time() const {
    return store_time{std::chrono::milliseconds{static_cast<std::int64_t>(time_)}};
  }
  store_time added() const { return has_details_ ? details_->added : added_; }
  const job_status::progress& run() const {
    return has_details_ ? details_->run : initial_progress;
  }
  job_status status() const { return {state(), priority_, time(), follows_wall_clock(), run()}; }
  bool follows_wall_clock() const { return follows_wall_clock_ != 0; }
  bool has_deadline() const { return run().deadline != store_time{}; }
  /// The index of its tenant group in the queue; 0 for none.
  std::uint32_t group() const { return group_; }
  std::string_view payload() const { return job_bytes::get_view(this + 1, size_); }
  /// These two are empty unless the bytes are large enough to be shared.
  const shared_bytes& get_payload_owner() const { return job_bytes::get_owner(this + 1, size_); }
  const shared_bytes& get_attributes_owner() const {
    return has_details_ ? job_bytes::get_owner(details_ + 1, details_->attribute_bytes)
                        : job_bytes::no_owner;
  }

  std::string_view attributes() const {
    return has_details_ ? details_->attributes() : std::string_view{};
  }
  std::optional<std::string_view> find_attribute(job_attribute kind) const {
    return attributes().empty() ? std::nullopt : find_encoded_attribute(attributes(), kind);
  }
  /// Empty if there is no such attribute.
  std::string_view get_attribute(job_attribute kind) const {
    return find_attribute(kind).value_or("");
  }

  void set_status(const job_status& status);
  void set_attributes(std::string_view attributes);

  /// Differs from its queue's while a snapshot has yet to save it.
  bool generation() const { return generation_ != 0; }
  void set_generation(bool generation) { generation_ = generation; }

private:
  struct details {
    std::string_view attributes() const { return job_bytes::get_view(this + 1, attribute_bytes); }

    store_time added;
    job_status::progress run;
    std::size_t attribute_bytes;
  };

  static const job_status::progress initial_progress;

  job(const job_record& record, std::uint32_t group)
      : number_(record.number), group_(group), added_(record.added), size_(record.payload.size()) {}
  void free_details() noexcept;

  __uint128_t number_ : 50;
  __uint128_t state_ : 3 = 0;
  __uint128_t generation_ : 1 = 0;
  __uint128_t has_details_ : 1 = 0;
  __uint128_t follows_wall_clock_ : 1 = 0;
  __uint128_t group_ : group_bits;
  __uint128_t time_ : job_time_bits = 0;
  // NOLINTBEGIN(readability-identifier-naming): these are private members of the job.
  union {
    store_time added_;
    details* details_;
  };
  // NOLINTEND(readability-identifier-naming)
  std::uint32_t size_;
  std::int32_t priority_ = 0;
};

static_assert(sizeof(job) == 32);

/// A job's id as clients see it: its custom id, or else `@` and its number.
class job_id {
public:
  explicit job_id(const job& named)
      : job_id(named.number(), named.get_attribute(job_attribute::id)) {}
  job_id(job_number number, std::string_view custom_id);

  operator std::string_view() const {
    return custom_id_.empty() ? std::string_view{generated_.data(), size_} : custom_id_;
  }

  /// The number in an id of the generated form.
  static std::optional<job_number> parse_number(std::string_view id);

private:
  std::string_view custom_id_;
  std::array<char, 24> generated_;
  std::size_t size_ = 0;
};

} // namespace troupe
