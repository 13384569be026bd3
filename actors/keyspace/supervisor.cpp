#include "actors/keyspace/supervisor.hpp"

#include "actors/keyspace/failure_tracker.hpp"
#include "actors/runtime/lightweight_actor.hpp"

#include <caf/actor_cast.hpp>
#include <caf/default_attachable.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

namespace troupe {

/// The actor of one key, channel or pattern.
class supervisor::member_actor final : public lightweight_actor {
public:
  member_actor(caf::actor_config& config, event_loop& loop, supervisor& owner)
      : lightweight_actor(config, loop), owner_(owner) {}

  static member_actor& of(const actor_state& state) {
    return static_cast<member_actor&>(*state.actor_->get());
  }

  const char* name() const override { return "troupe.member"; }

  std::unique_ptr<actor_state> state;

private:
  void receive(caf::mailbox_element& message) override {
    owner_.message_handler->receive(*this, state.get(), message);
  }

  supervisor& owner_;
};

class supervisor::directory_actor final : public lightweight_actor {
public:
  directory_actor(caf::actor_config& config, event_loop& loop, supervisor& owner)
      : lightweight_actor(config, loop), owner_(owner) {}

  const char* name() const override { return "troupe.directory"; }

  /// Members terminate on the keyspace thread, which handles their `down_msg` synchronously. So no
  /// command finds a key between one actor and its replacement.
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* host) override {
    if (message->sender && dynamic_cast<member_actor*>(message->sender->get()) != nullptr &&
        message->content().match_elements<caf::down_msg>())
      on_down(static_cast<member_actor&>(*message->sender->get()),
              message->content().get_as<caf::down_msg>(0).reason);
    else
      lightweight_actor::enqueue(std::move(message), host);
  }

  void start(std::unique_ptr<actor_state> state) {
    caf::strong_actor_ptr actor = spawn_lightweight_actor<member_actor>(loop(), owner_);
    auto& member = static_cast<member_actor&>(*actor->get());
    member.attach(caf::default_attachable::make_monitor(member.address(), address()));
    allocated_bytes += member_bytes;
    state->actor_ = actor.detach();
    member.state = std::move(state);
  }

private:
  /// What CAF allocates for a member and our monitor of it, which counts as memory in use.
  static constexpr std::int64_t member_bytes =
      sizeof(caf::actor_storage<member_actor>) + sizeof(caf::default_attachable);

  /// The directory terminates with its server, not with linked actors.
  void on_exit(const caf::error& /*reason*/) override {}

  void on_down(member_actor& member, const caf::error& reason) {
    const caf::strong_actor_ptr own_reference{member.ctrl(), false};
    allocated_bytes -= member_bytes;
    std::unique_ptr<actor_state> state = std::move(member.state);
    if (!reason)
      return;
    const bool has_message = reason.context().match_elements<std::string>();
    owner_.failures_.record_failure(*state, has_message ? reason.context().get_as<std::string>(0)
                                                        : home_system().render(reason));
    start(std::move(state));
  }

  void receive(caf::mailbox_element& message) override {
    owner_.message_handler->receive(*this, nullptr, message);
  }

  supervisor& owner_;
};

supervisor::supervisor(failure_tracker& failures, event_loop& loop)
    : failures_(failures), self_(spawn_lightweight_actor<directory_actor>(loop, *this).detach()) {}

supervisor::~supervisor() {
  const caf::strong_actor_ptr own_reference{self_, false};
  self().quit({});
}

supervisor::directory_actor& supervisor::self() const {
  return static_cast<directory_actor&>(*self_->get());
}

caf::actor supervisor::handle() const {
  return caf::actor_cast<caf::actor>(caf::strong_actor_ptr{self_});
}

void supervisor::spawn(std::unique_ptr<actor_state> state) {
  self().start(std::move(state));
}

void supervisor::stop(actor_state& state) {
  const caf::strong_actor_ptr keep_alive{state.actor_};
  member_actor::of(state).quit({});
}

void supervisor::crash(actor_state& state, std::string_view reason) {
  const caf::strong_actor_ptr keep_alive{state.actor_};
  member_actor::of(state).quit(caf::make_error(caf::sec::runtime_error, std::string{reason}));
}

caf::actor supervisor::get_handle(const actor_state& state) {
  return caf::actor_cast<caf::actor>(caf::strong_actor_ptr{state.actor_});
}

std::uint64_t supervisor::get_actor_id(const actor_state& state) {
  return state.actor_->id();
}

bool supervisor::has_external_handle(const actor_state& state) {
  return state.actor_->strong_refs.load(std::memory_order_relaxed) > 1;
}

} // namespace troupe
