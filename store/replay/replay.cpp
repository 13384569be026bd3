#include "store/replay/replay.hpp"

#include "store/replay/effect_checks.hpp"
#include "store/replay/effect_reader.hpp"
#include "store/replay/queue_replay.hpp"
#include "store/types/bitmap_key.hpp"
#include "store/types/hash_key.hpp"
#include "store/types/list_key.hpp"
#include "store/types/set_key.hpp"
#include "store/types/stream_key.hpp"
#include "store/types/zset_key.hpp"

#include <tuple>

namespace troupe {

namespace {

constexpr std::size_t max_logged_name_bytes = 128;

template <class Key>
Key view_as(const key& target) {
  if (target.exists() && target.type() != Key::kind)
    throw corrupt_record_error{
        fmt::format("key {:?} has another type", target.name().substr(0, max_logged_name_bytes))};
  return Key{target};
}

/// Reads a mutator's arguments by their types, and calls it if they pass the `checks`.
template <class Key, class Result, class... Parameters>
void call_mutator_on(Key& target, Result (Key::*mutator)(Parameters...), effect_reader& in,
                     auto... checks) {
  std::tuple<Key&, std::remove_cvref_t<Parameters>...> arguments{
      target, in.read<std::remove_cvref_t<Parameters>>()...};
  (require_valid(std::apply(checks, arguments)), ...);
  std::apply(mutator, arguments);
}

template <class Key, class Result, class... Parameters>
void call_mutator(const key& target, Result (Key::*mutator)(Parameters...), effect_reader& in,
                  auto... checks) {
  Key typed = view_as<Key>(target);
  call_mutator_on(typed, mutator, in, checks...);
}

/// For a mutator that replaces a value of any type.
template <class Key>
void overwrite(const key& target, effect_reader& in, auto... checks) {
  Key typed{target};
  call_mutator_on(typed, &Key::assign, in, checks...);
}

key& require_existing_key(key& target) {
  if (!target.exists())
    throw corrupt_record_error{
        fmt::format("key {:?} does not exist", target.name().substr(0, max_logged_name_bytes))};
  return target;
}

key read_key(effect_reader& in) {
  database& db = in.read_database();
  return {db, in.read<std::string_view>()};
}

void add_list_part(list_key list, effect_reader& in, replayer::partial_lists& lists) {
  const auto ordinal = in.read<std::uint64_t>();
  const auto total = in.read<std::uint64_t>();
  const auto items = in.read<std::span<const std::string_view>>();
  const auto position =
      lists.try_emplace({list.get_database().index(), std::string{list.name()}}).first;
  auto& [next, pending_parts] = position->second;
  if (ordinal != next) {
    pending_parts[ordinal].assign(items.begin(), items.end());
    return;
  }
  list.push(side::back, items);
  while (const auto part = pending_parts.extract(++next))
    list.push(side::back,
              std::vector<std::string_view>{part.mapped().begin(), part.mapped().end()});
  if (next == total)
    lists.erase(position);
}

/// Returns false if `kind` is not a string effect.
bool apply_to_string(effect kind, const key& target, effect_reader& in) {
  switch (kind) {
  case effect::string_assign:
    overwrite<string_key>(target, in);
    return true;
  case effect::string_write:
    call_mutator(target, &string_key::write_at, in, effect_check::can_write);
    return true;
  case effect::string_splice:
    call_mutator(target, &string_key::splice, in, effect_check::can_splice);
    return true;
  case effect::string_set_bit:
    call_mutator(target, &bitmap_key::set_bit, in);
    return true;
  case effect::string_write_bits:
    call_mutator(target, &bitmap_key::write_bits, in, effect_check::can_write);
    return true;
  case effect::string_add_bits:
    call_mutator(target, &bitmap_key::add_bits, in);
    return true;
  case effect::string_combine: {
    bitmap_key replaced{target};
    call_mutator_on(replaced, &bitmap_key::combine, in, effect_check::can_combine);
    return true;
  }
  default:
    return false;
  }
}

void apply_to_key(effect kind, key& target, effect_reader& in, replayer::partial_lists& lists) {
  switch (kind) {
  case effect::erase:
    return call_mutator_on(target, &key::erase, in);
  case effect::set_expiry:
    require_valid(!target.holds(value_type::queue), "a queue cannot expire");
    return call_mutator_on(require_existing_key(target), &key::set_expiry, in);
  case effect::move:
  case effect::copy: {
    key other = read_key(in);
    require_valid(&other.get_database() != &target.get_database() || other.name() != target.name(),
                  "the source and destination keys are the same");
    return kind == effect::move ? require_existing_key(target).move_to(other)
                                : require_existing_key(target).copy_to(other);
  }
  case effect::list_push:
    return call_mutator(target, &list_key::push, in);
  case effect::list_pop:
    return call_mutator(target, &list_key::pop, in);
  case effect::list_insert:
    return call_mutator(target, &list_key::insert, in);
  case effect::list_replace:
    return call_mutator(target, &list_key::replace, in);
  case effect::list_remove:
    return call_mutator(target, &list_key::remove, in);
  case effect::list_part:
    return add_list_part(view_as<list_key>(target), in, lists);
  case effect::hash_set:
    return call_mutator(target, &hash_key::set, in);
  case effect::hash_remove:
    return call_mutator(target, &hash_key::remove, in);
  case effect::hash_set_expiry:
    return call_mutator(target, &hash_key::set_field_expiry, in);
  case effect::set_add:
    return call_mutator(target, &set_key::add, in);
  case effect::set_remove:
    return call_mutator(target, &set_key::remove, in);
  case effect::zset_set:
    return call_mutator(target, &zset_key::set_score, in, effect_check::can_set_score);
  case effect::zset_remove:
    return call_mutator(target, &zset_key::remove, in);
  case effect::zset_remove_ranks:
    return call_mutator(target, &zset_key::remove_ranks, in, effect_check::can_remove_ranks);
  case effect::zset_assign:
    return overwrite<zset_key>(target, in, effect_check::can_assign);
  case effect::stream_append:
    return call_mutator(target, &stream_key::append, in);
  case effect::stream_remove:
    return call_mutator(target, &stream_key::remove, in);
  case effect::stream_trim:
    return call_mutator(target, &stream_key::trim, in);
  case effect::stream_set_history:
    return call_mutator(target, &stream_key::set_history, in, effect_check::can_set_history);
  case effect::stream_restore:
    return call_mutator(target, &stream_key::restore, in, effect_check::can_restore);
  case effect::stream_set_group:
    return call_mutator(target, &stream_key::set_group, in);
  case effect::stream_remove_group:
    return call_mutator(target, &stream_key::remove_group, in);
  case effect::stream_set_consumer:
    return call_mutator(target, &stream_key::set_consumer, in, effect_check::can_set_consumer);
  case effect::stream_remove_consumer:
    return call_mutator(target, &stream_key::remove_consumer, in);
  case effect::stream_deliver:
    return call_mutator(target, &stream_key::deliver, in, effect_check::can_deliver);
  case effect::stream_acknowledge:
    return call_mutator(target, &stream_key::acknowledge, in);
  default:
    if (apply_to_string(kind, target, in))
      return;
    if (is_queue_effect(kind))
      return replay_queue_effect(kind, target, in);
    throw corrupt_record_error{"the effect code is unknown"};
  }
}

/// Prefetches the buckets of the next few keys, and returns how many effects that covers. Effects
/// have no length field, so it can skip only the kinds that dominate large datasets. If it throws,
/// `kind` is the invalid effect.
int prefetch_keys(effect_reader in, effect& kind) {
  constexpr int max_effects = 32;
  int effect_count = 1;
  for (; effect_count < max_effects && !in.done(); ++effect_count) {
    const std::uint8_t code = in.read_byte();
    kind = static_cast<effect>(code & ~same_key_bit);
    if (kind == effect::end_of_record)
      continue;
    if (kind != effect::string_assign && kind != effect::hash_set && kind != effect::set_expiry)
      break;
    if ((code & same_key_bit) == 0) {
      const database& db = in.read_database();
      db.entries().prefetch(hash_name(in.read<std::string_view>()));
    }
    if (kind != effect::set_expiry)
      in.read<std::string_view>();
    if (kind == effect::hash_set)
      in.read<std::string_view>();
    else
      in.read<std::optional<due_time>>();
  }
  return effect_count;
}

/// During its lifetime no key expires, only `observer` is notified of changes, and large values
/// reference `block` instead of being copied.
class replay_mode {
public:
  replay_mode(store_context& context, key_observer& observer, const shared_bytes& block)
      : context_(context), now_(std::exchange(context.now, store_time::min())),
        observer_(std::exchange(context.observer, &observer)) {
    context.arguments_block = &block;
  }
  ~replay_mode() {
    context_.now = now_;
    context_.observer = observer_;
    context_.arguments_block = nullptr;
  }

private:
  store_context& context_;
  store_time now_;
  key_observer* observer_;
};

store_clock::reading read_clock_reading(effect_reader& in) {
  constexpr std::chrono::milliseconds limit = max_store_time.time_since_epoch();
  const std::chrono::milliseconds time{in.read<std::int64_t>()};
  const std::chrono::milliseconds wall_offset{in.read<std::int64_t>()};
  require_valid(time.count() >= 0 && time < limit && wall_offset > -limit && wall_offset < limit);
  return {store_time{time}, wall_offset};
}

void apply_global(effect kind, effect_reader& in, replay_observer& observer) {
  switch (kind) {
  case effect::flush:
  case effect::flush_but_queues:
    return observer.flush(in.read_database(), kind == effect::flush_but_queues);
  case effect::begin_term:
    return observer.on_term(in.read<term>());
  case effect::begin_group_term: {
    term next = in.read<term>();
    next.state_version = in.read<std::uint64_t>();
    return observer.on_term(next);
  }
  case effect::job_counters:
    return replay_job_counters(in);
  case effect::clock_reading:
    in.data.context().clock.logged = read_clock_reading(in);
    return;
  case effect::swap: {
    database& first = in.read_database();
    return observer.swap(first, in.read_database());
  }
  case effect::library_set:
    observer.on_library_change();
    return call_mutator_on(in.data, &dataset::set_library, in);
  case effect::library_remove:
    observer.on_library_change();
    return call_mutator_on(in.data, &dataset::remove_library, in);
  default:
    throw corrupt_record_error{"the effect code is unknown"};
  }
}

} // namespace

std::expected<std::uint64_t, error> replayer::apply(std::string_view records,
                                                    const shared_bytes& block) {
  const replay_mode mode{data_.context(), observer_, block};
  std::uint64_t count = 0;
  std::optional<key> target;
  int prefetched = 0;
  effect kind{};
  try {
    for (effect_reader in{records, data_}; !in.done();) {
      prefetched = (prefetched > 0 ? prefetched : prefetch_keys(in, kind)) - 1;
      const std::uint8_t code = in.read_byte();
      kind = static_cast<effect>(code & ~same_key_bit);
      if (kind == effect::end_of_record) {
        ++count;
      } else if (static_cast<std::uint8_t>(kind) < first_key_effect) {
        apply_global(kind, in, observer_);
      } else {
        if ((code & same_key_bit) == 0 || !target)
          target = read_key(in);
        apply_to_key(kind, *target, in, lists_);
      }
    }
  } catch (const corrupt_record_error& exception) {
    return make_error("invalid log record: effect {}, {}", static_cast<int>(kind),
                      exception.what());
  } catch (const std::exception& exception) {
    return error{exception.what()};
  }
  observer_.after_records(data_.context().garbage);
  return count;
}

} // namespace troupe
