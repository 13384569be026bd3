#pragma once

#include "store/base/stream_id.hpp"
#include "store/command/command_table.hpp"
#include "store/command/reply_sink.hpp"
#include "store/keys/key.hpp"

#include <optional>
#include <variant>

namespace troupe {

class actor_keyspace;
class keyspace_directory;
class session;

/// When a key can serve a blocked command: `store_time::min()` for now, `store_time::max()` for not
/// until the key changes, or a time in between, for which the key's actor sets its timer.
using readiness = store_time (*)(const key&);

/// The readiness of commands that can take any item of a collection.
template <value_type Type>
store_time ready_if_type_matches(const key& awaited) {
  return awaited.holds(Type) ? store_time::min() : store_time::max();
}

/// What a blocked reader waits for at one stream: an entry after an id, or new entries for a
/// consumer group.
using stream_interest = std::variant<stream_id, std::string>;

error make_wrong_type_error();

/// The arguments, keys and reply of one running command.
///
/// A handler validates first and modifies last. If it returns an error or throws, what it has
/// written to `reply` is discarded.
class command_context {
public:
  command_context(keyspace_directory& keyspace, actor_keyspace& modules, session& caller,
                  database& selected, const command_entry& spec, arguments args, reply_sink& reply)
      : keyspace(keyspace), modules(modules), caller(caller), spec(spec), args(args), reply(reply),
        selected_(selected) {}

  keyspace_directory& keyspace;
  /// From which `typed_handler` supplies a handler's dependencies.
  actor_keyspace& modules;
  session& caller;
  const command_entry& spec;
  /// The whole request, the command's name included.
  const arguments args;
  reply_sink& reply;

  /// The index in `args` of the first argument after the name, which has two parts for a
  /// subcommand.
  std::size_t first_argument() const { return spec.name.size() == args[0].size() ? 1 : 2; }

  /// False inside a transaction or script.
  bool is_direct() const { return may_block_; }

  /// Whether the command had blocked, and now runs again.
  bool is_unblocked() const { return is_unblocked_; }

  database& db() const { return selected_; }
  store_time now() const { return selected_.context().now; }
  const store_clock& get_clock() const { return selected_.context().clock; }
  bool is_due(due_time time) const { return get_clock().resolve(time) <= now(); }
  random_source& random() const { return selected_.context().random; }

  /// Opens a key of any type. `name` must be one of `args`.
  key open(std::string_view name) {
    key opened = inspect(name);
    if (opened.exists())
      opened.touch();
    return opened;
  }
  /// The same without counting as a use of the key, for commands such as TTL.
  key inspect(std::string_view name) {
    last_opened_ = name;
    key opened{selected_, name};
    if (spec.is(flag::read)) {
      ++(opened.exists() ? hits_ : misses_);
      if (!opened.exists())
        opened.notify(event_class::key_miss, "keymiss");
    }
    return opened;
  }

  /// Opens a key that is absent or holds a `Key`, such as a `list_key`.
  template <class Key>
  std::expected<Key, error> open(std::string_view name) {
    const key opened = open(name);
    if (opened.exists() && opened.type() != Key::kind) [[unlikely]]
      return make_wrong_type_error();
    return Key{opened};
  }

  /// Makes the caller wait, with no reply yet, until one of `keys` is `ready`. The whole command
  /// then runs again. At the deadline the reply is a null array. Returns false where nothing may
  /// block, as inside EXEC, and then the handler gives its empty reply.
  bool block(arguments keys, std::optional<instant> deadline, readiness ready);
  /// The same for a stream reader, with an interest for each key. `retry_args` is the request that
  /// runs again.
  bool block_reader(arguments retry_args, arguments keys,
                    std::span<const stream_interest> interests, std::optional<instant> deadline);

  /// Delays the reply until the last write to a key that the command does not declare is committed.
  /// For a change that has no key, such as loading a function, `key_hash` is arbitrary.
  void depend_on(std::uint64_t key_hash) const;

  /// The start time for a timeout, with a higher resolution than `now()`.
  instant get_precise_time() const;

private:
  friend class command_executor;

  database& selected_;
  std::optional<std::string_view> last_opened_;
  bool may_block_ = false;
  bool is_unblocked_ = false;
  std::uint32_t hits_ = 0;
  std::uint32_t misses_ = 0;
};

} // namespace troupe
