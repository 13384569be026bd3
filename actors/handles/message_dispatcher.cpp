#include "actors/handles/message_dispatcher.hpp"

#include "actors/handles/messages.hpp"
#include "actors/pubsub/channel_actors.hpp"
#include "actors/runtime/lightweight_actor.hpp"

#include <caf/actor_cast.hpp>
#include <caf/default_attachable.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

namespace troupe {

namespace {

template <class Atom, class... Rest>
bool is_tagged(const caf::type_erased_tuple& request) {
  return request.match_elements<caf::atom_value, Rest...>() &&
         request.get_as<caf::atom_value>(0) == Atom::value;
}

void reject_message(lightweight_actor& self, const caf::mailbox_element& message, caf::sec code) {
  self.respond(message, caf::make_message(caf::make_error(code)));
}

} // namespace

message_dispatcher::message_dispatcher(keyspace_directory& keyspace, channel_actors& channels,
                                       actor_sessions& sessions)
    : keyspace_(keyspace), channels_(channels), sessions_(sessions) {
  keyspace.actors().message_handler = this;
}

void message_dispatcher::receive(lightweight_actor& self, const actor_state* member,
                                 caf::mailbox_element& message) {
  if (member == nullptr)
    return receive_at_directory(self, message);
  if (!message.content().match_elements<command_words>())
    return reject_message(self, message, caf::sec::unexpected_message);
  const bool is_key = member->kind == actor_kind::key;
  run_command(self, message, is_key ? static_cast<const key_state*>(member)->db : 0, member,
              message.content().get_as<command_words>(0));
}

void message_dispatcher::receive_at_directory(lightweight_actor& self,
                                              const caf::mailbox_element& message) {
  const auto& request = message.content();
  if (request.match_elements<command_words>()) {
    run_command(self, message, 0, nullptr, request.get_as<command_words>(0));
  } else if (request.match_elements<std::uint32_t, command_words>()) {
    run_command(self, message, request.get_as<std::uint32_t>(0), nullptr,
                request.get_as<command_words>(1));
  } else if (is_tagged<key_atom, std::uint32_t, std::string>(request)) {
    reply_handle(self, message,
                 activate_key(request.get_as<std::uint32_t>(1), request.get_as<std::string>(2)));
  } else if (is_tagged<channel_atom, std::string>(request)) {
    reply_handle(self, message,
                 channels_.find(actor_kind::channel, request.get_as<std::string>(1)));
  } else if (is_tagged<subscribe_atom, std::string>(request) && message.sender) {
    subscribe(self, message, request.get_as<std::string>(1));
  } else if (is_tagged<unsubscribe_atom, std::string>(request) && message.sender) {
    sessions_.unsubscribe(message.sender->id(), request.get_as<std::string>(1));
    self.respond(message, caf::make_message(caf::ok_atom::value));
  } else if (request.match_elements<caf::down_msg>()) {
    sessions_.remove_subscriber(request.get_as<caf::down_msg>(0).source.id());
  } else {
    reject_message(self, message, caf::sec::unexpected_message);
  }
}

void message_dispatcher::run_command(lightweight_actor& self, const caf::mailbox_element& message,
                                     std::uint32_t db, const actor_state* member,
                                     std::span<const std::string> args) {
  sessions_.run(db, member, args,
                {[receiver = caf::strong_actor_ptr{self.ctrl()}, sender = message.sender,
                  id = message.mid](reply_value reply) {
                   static_cast<lightweight_actor*>(receiver->get())
                       ->respond(sender, id, caf::make_message(std::move(reply)));
                 },
                 [sender = message.sender] {
                   return sender && sender->get()->getf(caf::abstract_actor::is_cleaned_up_flag);
                 }});
}

void message_dispatcher::subscribe(lightweight_actor& self, const caf::mailbox_element& message,
                                   const std::string& name) {
  const auto on_message = [directory = caf::strong_actor_ptr{self.ctrl()},
                           subscriber = message.sender](std::string channel, std::string payload) {
    subscriber->enqueue(
        directory, caf::make_message_id(),
        caf::make_message(message_atom::value, std::move(channel), std::move(payload)), nullptr);
  };
  if (sessions_.subscribe(message.sender->id(), name, on_message)) {
    // One monitor, however often the actor resubscribes.
    caf::abstract_actor& subscriber = *message.sender->get();
    subscriber.detach(
        caf::default_attachable::observe_token{self.address(), caf::default_attachable::monitor});
    subscriber.attach(caf::default_attachable::make_monitor(subscriber.address(), self.address()));
  }
  reply_handle(self, message, channels_.find(actor_kind::channel, name));
}

key_state* message_dispatcher::activate_key(std::uint32_t db, std::string_view name) {
  if (db >= keyspace_.database_count() || keyspace_.is_loading())
    return nullptr;
  keyspace_.refresh_time();
  const key target{keyspace_.db(db), name};
  key_actors& keys = keyspace_.keys();
  key_state* state = target.exists() ? &keys.activate(target) : keys.find(target);
  if (state == nullptr || (!target.exists() && !state->is_awaited())) {
    keyspace_.finish_work();
    return nullptr;
  }
  state->observed = true;
  return state;
}

void message_dispatcher::reply_handle(lightweight_actor& self, const caf::mailbox_element& message,
                                      const actor_state* state) {
  if (state == nullptr)
    return reject_message(self, message, caf::sec::invalid_argument);
  const caf::actor handle = supervisor::get_handle(*state);
  keyspace_.finish_work();
  self.respond(message, caf::make_message(handle));
}

} // namespace troupe
