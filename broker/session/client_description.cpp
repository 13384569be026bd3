#include "broker/session/client_description.hpp"

#include "broker/access/acl_user.hpp"

#include <fmt/format.h>

namespace troupe {

namespace {

std::string format_client_flags(const client& peer) {
  const std::pair<bool, char> letters[] = {{peer.monitoring, 'O'},
                                           {peer.is_replica, 'S'},
                                           {peer.reads_replicas, 'r'},
                                           {peer.is_subscribed(), 'P'},
                                           {peer.multi.has_value(), 'x'},
                                           {peer.is_waiting(), 'b'},
                                           {peer.tracking != nullptr, 't'},
                                           {peer.tracking && peer.tracking->redirect_broken, 'R'},
                                           {peer.tracking && peer.tracking->broadcast, 'B'},
                                           {peer.socket.is_unix, 'U'},
                                           {peer.no_evict, 'e'},
                                           {peer.no_touch, 'T'}};
  std::string flags;
  for (const auto& [applies, letter] : letters)
    if (applies)
      flags += letter;
  return flags.empty() ? "N" : flags;
}

} // namespace

std::int64_t get_elapsed_seconds(instant start, instant now) {
  return std::chrono::floor<std::chrono::seconds>(now - start).count();
}

std::string format_client_address(const client& peer, const std::string& address) {
  return peer.socket.is_unix ? address + ":0" : address;
}

std::string describe_client(const client& peer, instant now) {
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      // The zeros are Redis's internals, without which redis-py cannot read the line.
      "multi={} watch={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} obl=0 oll=0 omem={} "
      "tot-mem={} cmd={} user={} redir={} "
      "resp={} lib-name={} lib-ver={}",
      peer.id, format_client_address(peer, peer.socket.address),
      format_client_address(peer, peer.socket.local_address), peer.socket.descriptor, peer.name,
      get_elapsed_seconds(peer.connected_at, now), get_elapsed_seconds(peer.last_active, now),
      format_client_flags(peer), peer.db, peer.subscriptions(actor_kind::channel),
      peer.subscriptions(actor_kind::pattern), peer.subscriptions(actor_kind::shard_channel),
      peer.multi ? std::ssize(peer.multi->queued) : -1, peer.watched_keys(), peer.input_bytes(),
      peer.multi ? peer.multi->memory.get_bytes() : 0, peer.output.size(),
      sizeof(client) + peer.buffer_bytes(),
      peer.last_command != nullptr ? get_redis_name(*peer.last_command) : "NULL", peer.user->name(),
      peer.get_redirect_id(), peer.uses_resp3() ? 3 : 2, peer.library_name, peer.library_version);
}

} // namespace troupe
