#include "store/replay/queue_replay.hpp"

#include "store/jobs/job_history.hpp"
#include "store/jobs/queue_effects.hpp"
#include "store/jobs/queue_key.hpp"
#include "store/replay/effect_reader.hpp"

namespace troupe {

namespace {

// No server reaches these limits, and the counters have headroom above them.
constexpr job_number max_stored_job_number = job_number{1} << 49;
constexpr delivery_token max_stored_token = delivery_token{1} << (token_bits - 1);
constexpr std::uint64_t max_burst_count = UINT32_MAX;

constexpr bool may_be_empty(job_attribute kind) {
  return kind != job_attribute::successor && kind != job_attribute::revival;
}

/// Reads and validates the arguments of queue effects. The job rules decode records without checks,
/// so every nested field is validated here.
struct queue_reader {
  std::uint64_t read_number(std::uint64_t max_value = UINT64_MAX) {
    const auto value = in.read<std::uint64_t>();
    require_valid(value <= max_value);
    return value;
  }
  std::string_view read_text() { return in.read<std::string_view>(); }
  store_time read_time() {
    return store_time{std::chrono::milliseconds{read_number(to_stored_time(never))}};
  }
  template <class Enum>
  Enum read_enum(Enum last) {
    return static_cast<Enum>(read_number(static_cast<std::uint64_t>(last)));
  }

  unix_ms read_wall_time() { return unix_ms{read_time().time_since_epoch()}; }
  due_time read_due_time() {
    const auto value = due_time::from_bits(in.read<std::int64_t>());
    require_valid(value.get_duration() <= never.time_since_epoch());
    return value;
  }

  job_status read_status() {
    job_status status{.state = read_enum(job_state::expired),
                      .priority = in.read<std::int32_t>(),
                      .time = read_time()};
    job_status::progress& run = status.run;
    run.deadline = read_time();
    run.started = read_time();
    run.token = read_number(max_stored_token);
    run.failures = in.read<std::uint32_t>();
    run.lost = in.read<std::uint32_t>();
    const std::uint64_t flags = read_number(UINT8_MAX);
    status.follows_wall_clock = (flags & status_flag::follows_wall_clock) != 0;
    run.cancelling = (flags & status_flag::cancelling) != 0;
    run.is_managed = (flags & status_flag::managed) != 0;
    run.awaits_start = (flags & status_flag::awaits_start) != 0;
    run.is_successor = (flags & status_flag::successor) != 0;
    run.is_deleted = (flags & status_flag::deleted) != 0;
    run.is_payload_dropped = (flags & status_flag::payload_dropped) != 0;
    run.is_result_lost = (flags & status_flag::result_lost) != 0;
    require_valid((!status.follows_wall_clock || status.state < job_state::ready) &&
                  (!run.is_successor || status.state == job_state::blocked) &&
                  (!run.is_deleted || (status.state == job_state::done && run.deadline == never)));
    return status;
  }

  /// Reads a string that must consist entirely of items that `read_item` accepts.
  std::string_view read_items(const auto& read_item) {
    const std::string_view bytes = read_text();
    effect_reader inside{bytes, in.data};
    for (queue_reader reader{inside}; !inside.done();)
      read_item(reader);
    return bytes;
  }

  std::string_view read_settings() {
    const std::string_view bytes = read_items([](queue_reader& reader) {
      const setting which = reader.read_enum(setting::keeps_all);
      const bool is_any_number = which == setting::priority || which == setting::max_length;
      reader.read_number(is_any_number ? UINT64_MAX : to_stored_time(never) / 4);
    });
    const auto values = setting_values::decode(bytes);
    require_valid(values.has(setting::backoff_base) == values.has(setting::backoff_max) &&
                  values[setting::backoff_base] <= values[setting::backoff_max]);
    return bytes;
  }

  std::string_view read_job_template() {
    const std::string_view bytes = read_items([](queue_reader& reader) {
      std::ignore = std::array{reader.read_text(), reader.read_text(), reader.read_text(),
                               reader.read_settings()};
    });
    require_valid(!bytes.empty());
    return bytes;
  }

  std::string_view read_attribute(job_attribute kind) {
    switch (kind) {
    case job_attribute::options:
      return read_settings();
    case job_attribute::parents:
      return read_items([](queue_reader& reader) {
        std::ignore = job_parent{reader.read_text(), reader.read_number(), reader.read_text()};
      });
    case job_attribute::errors:
      return read_items([](queue_reader& reader) {
        std::ignore = job_error{reader.read_time(), reader.read_text()};
      });
    case job_attribute::settlements:
      return read_items([](queue_reader& reader) {
        std::ignore = settlement_record{reader.read_number(),
                                        reader.read_enum(settlement_record::verb::release),
                                        reader.read_enum(job_state::expired)};
      });
    case job_attribute::successor:
      return read_items([](queue_reader& reader) {
        reader.read_time();
        reader.read_job_template();
      });
    case job_attribute::revival:
      return read_items([](queue_reader& reader) {
        reader.read_due_time();
        reader.read_time();
      });
    default:
      return read_text();
    }
  }

  std::string_view read_attributes() {
    return read_items([](queue_reader& reader) {
      const job_attribute kind = reader.read_enum(job_attribute::revival);
      require_valid(!reader.read_attribute(kind).empty() || may_be_empty(kind));
    });
  }

  const job& read_job(const queue_key& queue) {
    const job* found = queue->find(read_number());
    if (found == nullptr)
      throw corrupt_record_error{"a queue effect refers to a job that does not exist"};
    return *found;
  }

  effect_reader& in;
};

/// For the effects on a group, a producer or a cron entry.
void replay_named_effect(effect what, queue_key& queue, queue_reader& reader) {
  const std::string_view name = reader.read_text();
  switch (what) {
  case effect::queue_deliveries: {
    const rate_window::burst item{reader.read_time(), reader.read_number(max_burst_count)};
    require_valid(item.count > 0);
    return queue.add_deliveries(name, item);
  }
  case effect::producer_receipt: {
    const producer::dedup_record item{reader.read_number(), reader.read_number()};
    return queue.add_dedup_record(name, item, reader.read_time());
  }
  case effect::producer_remove:
    return queue.remove_producer(name);
  case effect::cron_put: {
    const std::array parts{reader.read_text(), reader.read_text(), reader.read_job_template()};
    return queue.put_cron(name, parts[0], parts[1], parts[2]);
  }
  case effect::cron_times: {
    require_valid(queue->cron_entries().find(name) != nullptr);
    const unix_ms last = reader.read_wall_time();
    const unix_ms next = reader.read_wall_time();
    const unix_ms handled_through = std::max(next - std::chrono::milliseconds{1}, unix_ms{});
    return queue.set_cron_progress(name, {next, last, handled_through});
  }
  case effect::cron_progress:
    require_valid(queue->cron_entries().find(name) != nullptr);
    return queue.set_cron_progress(name, {reader.read_due_time(), reader.read_wall_time(),
                                          reader.read_wall_time(), reader.read_number(),
                                          reader.read_enum(skip_reason::unique)});
  default:
    return queue.remove_cron(name);
  }
}

} // namespace

void replay_job_counters(effect_reader& in) {
  queue_reader reader{in};
  in.data.context().last_job = reader.read_number(max_stored_job_number);
  in.data.context().last_token = reader.read_number(max_stored_token);
}

void replay_queue_effect(effect what, const key& target, effect_reader& in) {
  if (target.exists() && target.type() != queue_key::kind)
    throw corrupt_record_error{"a queue effect refers to a key of another type"};
  queue_key queue{target};
  queue_reader reader{in};
  switch (what) {
  case effect::queue_configure: {
    const auto settings = setting_values::decode(reader.read_settings());
    return queue.configure(settings, reader.read_text());
  }
  case effect::job_put: {
    job_record record{.number = reader.read_number(max_stored_job_number),
                      .added = reader.read_time(),
                      .group = reader.read_text(),
                      .attributes = reader.read_attributes(),
                      .payload = reader.read_text()};
    record.status = reader.read_status();
    queue.put(record);
    return;
  }
  case effect::job_status: {
    const job& changed = reader.read_job(queue);
    return queue.set_status(changed, reader.read_status());
  }
  case effect::job_note: {
    const job& changed = reader.read_job(queue);
    const auto attribute = reader.read_enum(job_attribute::revival);
    const bool present = in.read<bool>();
    const std::string_view bytes = reader.read_attribute(attribute);
    require_valid(!present || !bytes.empty() || may_be_empty(attribute));
    return queue.set_attribute(changed, attribute, present ? std::optional{bytes} : std::nullopt);
  }
  case effect::job_remove:
    return queue.remove(reader.read_job(queue));
  case effect::job_drop_payload:
    return queue.drop_payload(reader.read_job(queue));
  case effect::job_retire:
    return queue.retire(reader.read_job(queue));
  case effect::jobs_succeeded: {
    const std::uint64_t block =
        reader.read_number(max_stored_job_number / job_number_set::block_size);
    return queue.set_succeeded(block, reader.read_number());
  }
  case effect::job_parent_ended: {
    const job& child = reader.read_job(queue);
    return queue.mark_parent_ended(child, reader.read_number(job_parent::max_items));
  }
  default:
    return replay_named_effect(what, queue, reader);
  }
}

} // namespace troupe
