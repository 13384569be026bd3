#pragma once

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/access/access_control.hpp"
#include "broker/session/client.hpp"
#include "broker/session/client_pause.hpp"
#include "broker/session/server_state.hpp"
#include "store/disk/persistence.hpp"

namespace troupe {

class script_runner;
struct script_flags;

/// The role stage: what a replica, or a member of a replica group, may run now.
class role_check {
public:
  virtual ~role_check() = default;

  virtual bool must_wait(const command_spec& spec) = 0;
  virtual std::expected<void, error> admit(const command_spec& spec) const = 0;
};

/// The slot stage: whether a request's keys belong to this node of a cluster.
class slot_check {
public:
  virtual ~slot_check() = default;

  virtual std::expected<void, error> admit(const client& caller, const command_entry& spec,
                                           arguments args) const = 0;
  virtual std::expected<void, error> begin_script(const command_context& context,
                                                  const script_flags& flags) = 0;
  virtual std::expected<void, error> admit_in_script(const command_entry& spec, arguments args) = 0;
};

/// The only admission path for a request, whatever its `request_origin`. Every stage decides
/// from the command's entry.
///
/// `must_wait` delays a request for write backpressure, shutdown, CLIENT PAUSE or a failover.
/// `admit` then checks origin, authentication, ACL, busy script, loading, subscriptions, slot and
/// role. `resource_limits` checks memory and disk space last, as the command starts.
///
/// A request inside a transaction or script, or one that was blocked, skips the stages whose result
/// cannot have changed since its connection passed them. An embedded caller has no connection, so
/// only the origin, busy script and loading stages apply to it.
class admission_pipeline final : public command_admission {
public:
  admission_pipeline(keyspace_directory& keyspace, access_control& access,
                     const client_pause& pause, script_runner& scripts, const server_state& state,
                     const reentrancy_guard& guard)
      : keyspace_(keyspace), access_(access), pause_(pause), scripts_(scripts), state_(state),
        guard_(guard) {
    keyspace.admission = this;
  }

  bool must_wait(request_origin origin, session& caller, const command_entry& spec,
                 arguments args) override {
    if (origin == request_origin::embedded)
      return keyspace_.context().paused && spec.is(flag::write | flag::may_write);
    const auto& peer = static_cast<const client&>(caller);
    return is_delayed(peer, spec) && is_delayed_as_declared(peer, spec, args);
  }

  [[gnu::always_inline]] std::expected<void, error>
  admit(request_origin origin, session& caller, const command_entry& spec, arguments args) override;

  /// Checks what a script declares about itself, before its first call.
  std::expected<void, error> admit_script(const command_context& context,
                                          const script_flags& flags);
  bool delays_all_writes() const { return is_write_backpressured() || pause_.is_on(); }

  /// Null on a server that neither follows a leader nor is in a replica group.
  role_check* role = nullptr;
  /// Null unless in cluster mode.
  slot_check* slots = nullptr;

private:
  bool is_write_backpressured() const {
    const persistence* storage = keyspace_.get_persistence();
    return state_.is_stopping || (storage != nullptr && storage->needs_backpressure());
  }
  bool is_delayed(const client& peer, const command_spec& spec) const {
    return (spec.is(flag::write | flag::may_write) && is_write_backpressured()) ||
           (pause_.is_on() && is_paused(peer, spec)) || (role != nullptr && role->must_wait(spec));
  }
  /// Treats a script that declares `no-writes` as a read.
  bool is_delayed_as_declared(const client& peer, const command_spec& spec, arguments args) const;
  bool is_paused(const client& peer, const command_spec& spec) const;

  static std::expected<void, error> check_native(const client& peer, const command_spec& spec);
  std::expected<void, error> check_acl(request_origin origin, session& caller,
                                       const command_entry& spec, arguments args);
  std::expected<void, error> check_busy_script(const command_spec& spec) const;
  static error make_subscribed_error(const command_spec& spec);
  std::expected<void, error> check_slot_and_role(const client& peer, const command_entry& spec,
                                                 arguments args) const;
  std::expected<void, error> check_queueable(const command_spec& spec);
  std::expected<void, error> check_script_call(const command_entry& spec, arguments args);

  keyspace_directory& keyspace_;
  access_control& access_;
  const client_pause& pause_;
  script_runner& scripts_;
  const server_state& state_;
  const reentrancy_guard& guard_;
};

/// LOADING, with the text of Redis.
error make_loading_error();

inline std::expected<void, error> admission_pipeline::admit(request_origin origin, session& caller,
                                                            const command_entry& spec,
                                                            arguments args) {
  using enum request_origin;
  // Origin and authentication.
  if (origin == connection) {
    const auto& peer = static_cast<const client&>(caller);
    if (peer.is_multiplexed && spec.is(flag::resp_only | flag::blocking | flag::no_multi))
        [[unlikely]]
      TRY(check_native(peer, spec));
    if (!peer.authenticated && !spec.is(flag::before_auth) && !access_.is_open())
      return error{errc::no_auth, "Authentication required."};
  } else if (origin == script && !spec.is_allowed_in_script()) {
    return error{"This Redis command is not allowed from script"};
  } else if (origin == embedded && spec.is(flag::connection)) {
    return make_error("{} needs a connection", spec.name);
  }

  if (caller.user != nullptr && caller.user->is_restricted()) [[unlikely]]
    TRY(check_acl(origin, caller, spec, args));
  if (origin == script)
    return check_script_call(spec, args);
  if (origin == transaction || origin == unblocked)
    return {};

  // The state of the server.
  if (guard_.is_active()) [[unlikely]]
    TRY(check_busy_script(spec));
  if (keyspace_.is_loading() && (origin == embedded || spec.is(flag::read | flag::write |
                                                               flag::may_write | flag::needs_data)))
    return make_loading_error();
  if (origin == embedded)
    return {};

  const auto& peer = static_cast<const client&>(caller);
  if (peer.is_subscribed() && !peer.uses_resp3() && !spec.is(flag::while_subscribed))
    return make_subscribed_error(spec);
  if (role != nullptr)
    TRY(check_slot_and_role(peer, spec, args));
  if (peer.multi && !spec.is(flag::never_queued))
    return check_queueable(spec);
  return {};
}

} // namespace troupe
