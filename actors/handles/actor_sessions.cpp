#include "actors/handles/actor_sessions.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "actors/pubsub/channel_actors.hpp"
#include "actors/pubsub/publication.hpp"

namespace troupe {

namespace {

bool is_named(const actor_state& receiver, const command_entry& spec, arguments args) {
  if (receiver.kind != actor_kind::key)
    return spec.is(flag::publishes) && !spec.keys.has_keys() && args[1] == receiver.name();
  bool named = false;
  spec.for_each_key(args, [&](std::string_view name) { named |= name == receiver.name(); });
  return named;
}

std::expected<const command_entry*, error> resolve_command(const keyspace_directory& keyspace,
                                                           std::uint32_t db,
                                                           const actor_state* receiver,
                                                           arguments args) {
  if (args.empty())
    return error{"the command is empty"};
  const command_entry* spec = keyspace.commands().resolve_command(args);
  if (spec == nullptr)
    return keyspace.commands().make_lookup_error(args);
  if (db >= keyspace.database_count())
    return error{"DB index is out of range"};
  if (receiver != nullptr && !spec->is(flag::connection) && !is_named(*receiver, *spec, args))
    return make_error("this {} is not for the actor that it was sent to", spec->name);
  return spec;
}

} // namespace

bool actor_sessions::request::is_disconnected() {
  if (!sender_.has_ended())
    return false;
  if (!is_running)
    owner_.requests_.erase(position);
  return true;
}

void actor_sessions::request::on_unblocked() {
  if (!is_running)
    finish();
}

void actor_sessions::request::finish() {
  owner_.keyspace_.commits().add(
      awaited_position, [respond = std::move(sender_.respond), reply = builder_.take()]() mutable {
        respond(std::move(reply));
      });
  owner_.requests_.erase(position);
}

void actor_sessions::subscriber::deliver(const publication& message) {
  keyspace_.commits().add(message.awaited_position,
                          [on_message = on_message_, channel = std::string{message.channel},
                           payload = std::string{message.payload}]() mutable {
                            on_message(std::move(channel), std::move(payload));
                          });
}

actor_sessions::~actor_sessions() {
  for (deferred_command& command : deferred_)
    command.sender.respond({.form = reply_value::kind::error,
                            .text = "ERR the keyspace was closed, so the command was not run"});
  for (request& waiting : requests_)
    keyspace_.remove_session(waiting);
  for (auto& [id, subscription] : subscribers_)
    keyspace_.remove_session(subscription);
}

void actor_sessions::run(std::uint32_t db, const actor_state* receiver,
                         std::span<const std::string> args, requester sender) {
  const std::vector<std::string_view> views{std::from_range, args};
  request& caller = requests_.emplace_front(*this, std::move(sender));
  caller.position = requests_.begin();
  caller.db = db;
  auto spec = resolve_command(keyspace_, db, receiver, views);
  command_admission& admission = *keyspace_.admission;
  if (spec)
    if (auto result = admission.admit(request_origin::embedded, caller, **spec, views); !result)
      spec = std::move(result).error();
  // A read waits behind a deferred write, which its sender may have sent first.
  if (spec && (!deferred_.empty() ||
               admission.must_wait(request_origin::embedded, caller, **spec, views))) {
    deferred_.push_back({db, {std::from_range, args}, caller.release_requester()});
    return requests_.pop_front();
  }
  if (spec) {
    keyspace_.refresh_time();
    keyspace_.executor().execute(*spec.value(), views, caller, caller.reply());
    keyspace_.finish_work();
  } else {
    caller.reply().write_error_reply(spec.error());
  }
  caller.is_running = false;
  if (!caller.is_blocked())
    caller.finish();
}

void actor_sessions::on_resumed() {
  keyspace_.timers().set(deferred_timer_, keyspace_.get_batch_time());
}

void actor_sessions::run_deferred() {
  for (deferred_command& command : std::exchange(deferred_, {}))
    run(command.db, nullptr, command.args, std::move(command.sender));
}

bool actor_sessions::subscribe(std::uint64_t actor_id, std::string_view channel,
                               listener&& on_message) {
  const auto [found, is_new] = subscribers_.try_emplace(actor_id, keyspace_, std::move(on_message));
  channels_.subscribe(found->second, actor_kind::channel, channel);
  return is_new;
}

void actor_sessions::unsubscribe(std::uint64_t actor_id, std::string_view channel) {
  const auto found = subscribers_.find(actor_id);
  if (found == subscribers_.end())
    return;
  channels_.unsubscribe(found->second, actor_kind::channel, channel);
  if (!found->second.is_subscribed())
    subscribers_.erase(found);
}

void actor_sessions::remove_subscriber(std::uint64_t actor_id) {
  if (auto removed = subscribers_.extract(actor_id))
    keyspace_.remove_session(removed.mapped());
}

} // namespace troupe
