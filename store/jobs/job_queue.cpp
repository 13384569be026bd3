#include "store/jobs/job_queue.hpp"

#include "store/jobs/droppable_attributes.hpp"
#include "store/jobs/job_history.hpp"
#include "store/jobs/queue_saver.hpp"
#include "store/keys/size_estimate.hpp"

namespace troupe {

namespace {

/// The memory of a finished job and its index entries, excluding attributes and payload.
constexpr std::int64_t job_record_bytes = 112;

std::size_t get_cursor_index(job_state state) {
  return static_cast<std::size_t>(state) - static_cast<std::size_t>(job_state::done);
}

} // namespace

job_queue::job_queue(database& db, std::string_view name)
    : database_(&db), registry_(&get_job_registry(db.context())), name_(name) {
  lease_renewal.resume_count = registry_->resume_count;
}

void job_queue::set_location(database& db, std::string_view name) {
  database_ = &db;
  name_ = name;
}

job_queue::~job_queue() {
  std::size_t budget = SIZE_MAX;
  job_queue::free_incrementally(budget);
}

template <class Record>
Record& job_queue::prepare_change(const Record& record) {
  auto& mutable_record = const_cast<Record&>(record);
  if (saver != nullptr) [[unlikely]]
    static_cast<queue_saver*>(saver)->save_once(mutable_record);
  return mutable_record;
}

const store_clock& job_queue::get_default_clock() {
  static const store_clock clock;
  return clock;
}

rate_limit job_queue::rate() const {
  return {static_cast<std::uint64_t>(settings_[setting::rate_count]),
          std::chrono::milliseconds{settings_[setting::rate_period]}};
}

bool job_queue::allows_prefetch() const {
  return std::ranges::all_of(std::array{setting::paused, setting::concurrency, setting::rate_count,
                                        setting::group_rate_count},
                             [this](setting limit) { return settings_[limit] == 0; });
}

const job* job_queue::find(std::string_view id) const {
  const auto number = job_id::parse_number(id);
  const job* found = number ? jobs_.find(*number) : custom_ids_.find(id);
  return found != nullptr && !found->run().is_deleted ? found : nullptr;
}

void job_queue::prefetch(std::string_view id, int step) const {
  if (step > 0)
    return;
  if (const auto number = job_id::parse_number(id))
    jobs_.prefetch(*number);
  else
    custom_ids_.prefetch(id);
}

void job_queue::prefetch_deliveries(std::size_t count) const {
  const group_scheduler::job_batch next = scheduler_.prefetch_next(count);
  const job_state_index::job_set& ready = states_.get_ready_jobs();
  for (const std::size_t level : {2, 1, 0})
    for (job* likely : next)
      ready.prefetch_node(*likely, level);
  for (const job* likely : next) {
    jobs_.prefetch(likely->number());
    prefetch_address(likely->payload().data() + likely->payload().size() / 2);
    prefetch_address(likely->payload().data() + likely->payload().size());
  }
}

std::size_t job_queue::count_unfinished() const {
  return count(job_state::blocked) + count(job_state::delayed) + count(job_state::ready) +
         count(job_state::active);
}

job_record job_queue::make_record(const job& member) const {
  return {member.number(),           member.added(),
          member.status(),           scheduler_.get_group(member).name(),
          member.attributes(),       member.payload(),
          member.get_payload_owner()};
}

store_time job_queue::get_rate_limit_end() const {
  return deliveries_.is_full(rate()) ? deliveries_.get_reopen_time(rate()) : store_time{};
}

throttle_reason job_queue::get_throttle_reason(store_time now) const {
  if (settings_[setting::paused] != 0)
    return throttle_reason::paused;
  if (const std::size_t limit = settings_[setting::concurrency];
      limit > 0 && count(job_state::active) >= limit)
    return throttle_reason::concurrency;
  if (get_rate_limit_end() > now)
    return throttle_reason::rate;
  return scheduler_.get_next_job() == nullptr && count(job_state::ready) > 0
             ? throttle_reason::groups
             : throttle_reason::none;
}

job_queue::next_deadlines job_queue::get_next_deadlines() const {
  const auto time_of = [this](job_state state) {
    const job* next = find_first(state);
    return next != nullptr ? job_state_index::get_time(*next, get_clock()) : never;
  };
  const cron_entry* entry = cron_entries_.size() > 0 ? find_next_cron_entry() : nullptr;
  return {.deadline = timers_.empty() ? never : timers_.front()->run().deadline,
          .lease = time_of(job_state::active),
          .delay = time_of(job_state::delayed),
          .cron = entry != nullptr
                      ? std::max(get_clock().resolve(entry->progress.next), cron_paused_until)
                      : never,
          .group = scheduler_.get_next_wakeup()};
}

std::size_t job_queue::estimate_bytes(std::size_t samples) const {
  std::size_t bytes = sizeof(*this) + producers().size() * sizeof(producer) +
                      cron_entries().size() * sizeof(cron_entry);
  for (std::size_t number = 0; number < job_state_names.size(); ++number) {
    const auto state = static_cast<job_state>(number);
    size_estimate jobs{count(state), samples};
    const job* next = find_first(state);
    while (next != nullptr && jobs.add(2 * index_entry_bytes + next->attributes().size() +
                                       allocation_size(sizeof(job) + next->payload().size())))
      next = find_after(state, get_position(*next));
    bytes += jobs.total();
  }
  return bytes;
}

void job_queue::configure(const setting_values& settings, std::string_view events_key) {
  settings_ = settings;
  events_key_ = stored_string{events_key};
  if (settings[setting::renamed] != 0)
    registry_->queues_to_resume.insert(this);
  if (rate().count == 0)
    deliveries_ = {};
  const group_limits limits{static_cast<std::size_t>(settings[setting::group_concurrency]),
                            {static_cast<std::uint64_t>(settings[setting::group_rate_count]),
                             std::chrono::milliseconds{settings[setting::group_rate_period]}}};
  if (limits == scheduler_.limits())
    return;
  const bool reorders = limits.in_arrival_order() != scheduler_.limits().in_arrival_order() &&
                        scheduler_.groups().size() > 0;
  const auto for_grouped_jobs = [&](void (group_scheduler::*step)(job&)) {
    jobs_.for_each([&](job& member) {
      if (member.group() != 0)
        (scheduler_.*step)(member);
    });
  };
  if (reorders)
    for_grouped_jobs(&group_scheduler::unlink_job);
  scheduler_.set_limits(limits);
  if (reorders)
    for_grouped_jobs(&group_scheduler::link_job);
  scheduler_.update_all_groups();
}

void job_queue::mark_successor_attribute() {
  has_successor_attributes_ = true;
  registry_->queues_to_resume.insert(this);
}

void job_queue::count_history(const job& member, std::int64_t sign) {
  if (!is_history(member.state()))
    return;
  const std::int64_t droppable_attribute_bytes = count_droppable_attribute_bytes(member);
  const std::int64_t droppable_bytes = std::ssize(member.payload()) + droppable_attribute_bytes;
  registry_->history_payloads.add(history_payloads_, sign * droppable_bytes);
  if (sort_key& cursor = payload_cursors_[get_cursor_index(member.state())];
      sign > 0 && droppable_bytes > 0)
    cursor = std::min(cursor, listing_order(member) - 1);
  if (!member.has_deadline())
    registry_->history_records.add(
        history_records_,
        sign * (job_record_bytes + std::ssize(member.attributes()) - droppable_attribute_bytes));
}

void job_queue::index(job& member) {
  if (member.has_deadline()) {
    timers_.insert(member);
    if (member.run().deadline == never)
      registry_->dependencies.pin(*this, member.number());
  }
  if (member.run().is_deleted) [[unlikely]]
    return;
  states_.get_set(member).insert(member);
  ++all_jobs.by_state[static_cast<std::size_t>(member.state())];
  if (has_ended(member.state())) {
    count_history(member, 1);
  } else if (member.find_attribute(job_attribute::unique)) {
    (member.run().is_successor ? successors_ : unique_keys_).insert(member);
  }
  scheduler_.link_job(member);
}

void job_queue::unindex(job& member) {
  if (member.has_deadline()) {
    timers_.erase(member);
    if (member.run().deadline == never)
      registry_->dependencies.unpin(*this, member.number());
  }
  if (member.run().is_deleted) [[unlikely]]
    return;
  states_.get_set(member).erase(member);
  --all_jobs.by_state[static_cast<std::size_t>(member.state())];
  if (has_ended(member.state()))
    count_history(member, -1);
  else if (member.find_attribute(job_attribute::unique))
    (member.run().is_successor ? successors_ : unique_keys_).erase(member);
  scheduler_.unlink_job(member);
}

inline void job_queue::update_edges(const job& member, std::optional<job_state> before,
                                    std::optional<job_state> after) {
  if (member.find_attribute(job_attribute::parents)) [[unlikely]]
    registry_->dependencies.update_child(*this, member, before, after);
}

const job* job_queue::find_oldest_payload() const {
  for (const job_state state : {job_state::done, job_state::expired, job_state::cancelled}) {
    sort_key& cursor = payload_cursors_[get_cursor_index(state)];
    for (const job* next = find_after(state, cursor); next != nullptr;
         next = find_after(state, cursor)) {
      if (!next->payload().empty() || count_droppable_attribute_bytes(*next) > 0)
        return next;
      cursor = listing_order(*next);
    }
  }
  return nullptr;
}

const job& job_queue::put(const job_record& record) {
  tenant_group& group = scheduler_.open_group(record.group, generation_);
  ++group.member_count;
  job& new_job = *job::make(record, group.index);
  new_job.set_generation(generation_);
  const job* old = jobs_.find(record.number);
  // Unchanged edges are kept, so that no parent is temporarily without dependants.
  const bool keeps_edges = old != nullptr && old->get_attribute(job_attribute::parents) ==
                                                 new_job.get_attribute(job_attribute::parents);
  const auto state_before = keeps_edges ? std::optional{old->state()} : std::nullopt;
  if (old != nullptr)
    keeps_edges ? remove_record(*old) : remove(*old);
  update_edges(new_job, state_before, new_job.state());
  jobs_.insert(new_job);
  jobs_.prefetch(new_job.number() + 1);
  if (new_job.find_attribute(job_attribute::id))
    custom_ids_.insert(new_job);
  if (new_job.find_attribute(job_attribute::successor)) [[unlikely]]
    mark_successor_attribute();
  index(new_job);
  scheduler_.update_group(group);
  return new_job;
}

void job_queue::set_status(const job& changed, const job_status& status) {
  job& mutable_record = prepare_change(changed);
  tenant_group& group = scheduler_.get_group(mutable_record);
  if (status.state == job_state::active && mutable_record.state() != job_state::active)
    scheduler_.dequeue_group(group);
  unindex(mutable_record);
  update_edges(mutable_record, mutable_record.state(), status.state);
  mutable_record.set_status(status);
  index(mutable_record);
  scheduler_.update_group(group);
}

void job_queue::set_attribute(const job& changed, job_attribute attribute,
                              std::optional<std::string_view> bytes) {
  expect(attribute != job_attribute::id && attribute != job_attribute::unique,
         "a job's id and unique key are immutable");
  const std::string attributes = replace_attribute(changed.attributes(), attribute, bytes);
  job& mutable_record = prepare_change(changed);
  count_history(mutable_record, -1);
  if (attribute == job_attribute::parents)
    update_edges(mutable_record, mutable_record.state(), std::nullopt);
  mutable_record.set_attributes(attributes);
  if (attribute == job_attribute::parents)
    update_edges(mutable_record, std::nullopt, mutable_record.state());
  count_history(mutable_record, 1);
  if (attribute == job_attribute::successor && bytes)
    mark_successor_attribute();
}

void job_queue::mark_parent_ended(const job& child, std::size_t parent_index) {
  if (!prepare_change(child).find_attribute(job_attribute::awaited_parents)) {
    awaited_parents_writer all;
    for (std::size_t count = count_awaited_parents(child); count > 0; --count)
      all.add(true);
    set_attribute(child, job_attribute::awaited_parents, all.bits);
  }
  // Modified in place, since the attributes of a wide fan-in are long. No reply shares these bytes.
  const std::string_view bits = child.get_attribute(job_attribute::awaited_parents);
  if (parent_index / 8 < bits.size())
    const_cast<char&>(bits[parent_index / 8]) &= static_cast<char>(~(1 << parent_index % 8));
}

void job_queue::drop_payload(const job& ended) {
  job_record record = make_record(ended);
  record.status.run.is_payload_dropped |= !record.payload.empty();
  record.payload = {};
  const std::string attributes = get_retained_attributes(ended);
  record.attributes = attributes;
  put(record);
}

void job_queue::change_succeeded(std::uint64_t block, const auto& change) {
  if (saver != nullptr) [[unlikely]]
    static_cast<queue_saver*>(saver)->save_block_once(block);
  const std::int64_t bytes_before = succeeded_.get_size_bytes();
  change();
  registry_->history_records.add(history_records_, succeeded_.get_size_bytes() - bytes_before);
}

void job_queue::retire(const job& done) {
  change_succeeded(done.number() / job_number_set::block_size,
                   [&] { succeeded_.insert(done.number()); });
  remove(done);
}

void job_queue::set_succeeded(std::uint64_t block, std::uint64_t mask) {
  change_succeeded(block, [&] { succeeded_.set_mask(block, mask); });
}

void job_queue::remove(const job& removed) {
  update_edges(removed, removed.state(), std::nullopt);
  remove_record(removed);
}

void job_queue::remove_record(const job& removed) {
  job& mutable_record = prepare_change(removed);
  tenant_group& group = scheduler_.get_group(mutable_record);
  unindex(mutable_record);
  jobs_.erase(mutable_record);
  if (mutable_record.find_attribute(job_attribute::id))
    custom_ids_.erase(mutable_record);
  if (const job* next_evicted =
          has_ended(mutable_record.state()) ? states_.get_set(mutable_record).front() : nullptr)
    jobs_.prefetch(next_evicted->number());
  job::destroy(&mutable_record);
  --group.member_count;
  scheduler_.update_group(group);
}

void job_queue::add_deliveries(std::string_view group, rate_window::burst item) {
  if (group.empty())
    return deliveries_.add(item, rate());
  tenant_group& counted_for = prepare_change(scheduler_.open_group(group, generation_));
  counted_for.deliveries.add(item, scheduler_.limits().rate);
  scheduler_.update_group(counted_for);
}

/// Finds or creates the record `name`, and removes it from its ordered index for modification.
template <class Record>
Record& job_queue::open(named_table<Record>& table, std::string_view name) {
  Record* record = table.find(name);
  if (record != nullptr) {
    remove_from_order(prepare_change(*record));
  } else {
    record = new Record{name};
    record->set_generation(generation_);
    table.insert(*record);
  }
  record->serial = ++last_serial_;
  return *record;
}

template <class Record>
void job_queue::remove(named_table<Record>& table, std::string_view name) {
  const std::unique_ptr<Record> removed{&open(table, name)};
  table.erase(*removed);
}

void job_queue::add_dedup_record(std::string_view name, producer::dedup_record item,
                                 store_time time) {
  producer& source = open(producers_, name);
  source.add(item);
  source.last_used = time;
  producers_by_last_use_.insert(source);
}

void job_queue::remove_producer(std::string_view name) {
  remove(producers_, name);
}

void job_queue::put_cron(std::string_view name, std::string_view expression, std::string_view zone,
                         std::string_view job) {
  cron_entry& entry = open(cron_entries_, name);
  entry.expression = expression;
  entry.zone = zone;
  entry.job = job;
  cron_index_.insert(entry);
}

void job_queue::set_cron_progress(std::string_view name, const cron_progress& progress) {
  cron_entry& entry = open(cron_entries_, name);
  entry.progress = progress;
  cron_index_.insert(entry);
}

void job_queue::remove_cron(std::string_view name) {
  remove(cron_entries_, name);
}

void job_queue::remove_from_totals() const noexcept {
  if (!std::exchange(in_totals_, false) || registry_ == nullptr)
    return;
  registry_->queues_to_resume.erase(this);
  for (std::size_t state = 0; state < job_state_names.size(); ++state)
    all_jobs.by_state[state] -= static_cast<std::int64_t>(count(static_cast<job_state>(state)));
  registry_->history_payloads.add(history_payloads_,
                                  -static_cast<std::int64_t>(history_payloads_.bytes));
  registry_->history_records.add(history_records_,
                                 -static_cast<std::int64_t>(history_records_.bytes));
}

/// Frees a job of a deleted queue, and schedules a check of its dependants in other queues.
void job_queue::release(job* removed) noexcept {
  dependency_index& dependencies = registry_->dependencies;
  if (removed->run().deadline == never)
    dependencies.unpin(*this, removed->number());
  if (dependencies.has_dependants(removed->number()))
    dependencies.schedule_check(removed->number());
  job::destroy(removed);
}

bool job_queue::free_incrementally(std::size_t& budget) noexcept {
  remove_from_totals();
  // In state index order, adjacent edges are removed together.
  const auto free_job_set = [&](job_state_index::job_set& jobs) {
    for (job* next = jobs.front(); next != nullptr && !registry_->dependencies.empty();
         next = jobs.front()) {
      if (budget == 0)
        return false;
      const std::size_t cost = 1 + next->get_attribute(job_attribute::parents).size();
      budget -= std::min(budget, cost);
      update_edges(*next, next->state(), std::nullopt);
      jobs.erase(*next);
    }
    return jobs.free_incrementally(budget);
  };
  if (!states_.visit_sets(free_job_set))
    return false;
  const auto skip_release = [](job*) {};
  return timers_.free_incrementally(budget) && scheduler_.free_incrementally(budget) &&
         successors_.free_incrementally(budget, skip_release) &&
         custom_ids_.free_incrementally(budget, skip_release) &&
         unique_keys_.free_incrementally(budget, skip_release) &&
         jobs_.free_incrementally(budget, [this](job* removed) { release(removed); }) &&
         cron_index_.free_incrementally(budget) &&
         producers_.free_incrementally(budget, std::default_delete<producer>{}) &&
         cron_entries_.free_incrementally(budget, std::default_delete<cron_entry>{});
}

/// Only for replaying a COPY of formats 1 and 2, which kept the job numbers. See `copy_queue`.
std::unique_ptr<heap_value> job_queue::clone() const {
  auto copy = std::make_unique<job_queue>(*database_, name_);
  copy->configure(settings_, events_key_);
  copy->deliveries_ = deliveries_;
  jobs_.for_each([&](const job& member) { copy->put(make_record(member)); });
  scheduler_.groups().for_each([&](const tenant_group& group) {
    for (const rate_window::burst item : group.deliveries.bursts())
      copy->add_deliveries(group.name(), item);
  });
  producers_.for_each([&](const producer& source) {
    for (const producer::dedup_record item : source.dedup_records())
      copy->add_dedup_record(source.name(), item, source.last_used);
  });
  cron_entries_.for_each([&](const cron_entry& entry) {
    copy->put_cron(entry.name(), entry.expression, entry.zone, entry.job);
    copy->set_cron_progress(entry.name(), entry.progress);
  });
  return copy;
}

std::uint64_t job_queue::relocate_parts(std::uint64_t cursor, relocator& mover) {
  std::vector<const job*> segment_jobs;
  const std::uint64_t next_hash =
      jobs_.visit_segment(cursor, [&](const job& member) { segment_jobs.push_back(&member); });
  for (const job* member : segment_jobs) {
    const shared_bytes& owner = member->get_payload_owner();
    const bool moves_payload = owner && owner.unique() && mover.should_move(owner.data());
    if (!moves_payload && !mover.should_move(member) &&
        !mover.should_move(member->attributes().data()))
      continue;
    job_record record = make_record(*member);
    if (moves_payload)
      record.payload_owner = {};
    put(record);
  }
  return next_hash;
}

std::unique_ptr<value_saver> job_queue::start_saving(const key_writer& key) {
  generation_ = !generation_;
  return std::make_unique<queue_saver>(key, *this);
}

} // namespace troupe
