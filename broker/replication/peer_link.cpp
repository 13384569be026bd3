#include "broker/replication/peer_link.hpp"

#include "broker/config/option_values.hpp"
#include "broker/protocol/resp_request.hpp"
#include "broker/replication/frames.hpp"

namespace troupe {

std::string encode_auth_command(const options& settings) {
  // The members of a group usually share their settings.
  const bool uses_own = settings.leader_password.empty() && !settings.etcd.empty();
  const std::string& password = uses_own ? settings.password : settings.leader_password;
  const std::string user = settings.leader_user.empty() ? "default" : settings.leader_user;
  return password.empty() ? ""
                          : encode_command(std::to_array<std::string>({"AUTH", user, password}));
}

std::expected<outbound_tls, error> make_replication_tls(const options& settings) {
  if (!settings.tls_replication)
    return outbound_tls{};
  return outbound_tls{TRY(make_client_tls(settings)),
                      option_value::split_on_whitespace(settings.expected_peer_names)};
}

peer_link::peer_link(event_loop& loop, const clock& time, const options& settings,
                     node_address peer)
    : clock_(time), peer_(std::move(peer)) {
  auto tls = make_replication_tls(settings);
  if (!tls) {
    last_error_ = tls.error().message();
    return;
  }
  socket_.emplace(
      loop, peer_, tls.value(), [this] { on_input(); },
      [this](const error& reason) { fail(reason.message()); });
  if (const std::string login = encode_auth_command(settings); !login.empty())
    send(login, [this](const std::expected<void, error>& result) {
      if (!result)
        fail(result.error().message());
    });
}

void peer_link::send(std::string_view command, peer_callback on_complete) {
  if (is_broken())
    return on_complete(make_link_error());
  last_sent_at_ = clock_.now();
  pending_.push_back({command.size(), last_sent_at_, std::move(on_complete)});
  pending_bytes_ += command.size();
  socket_->send(command);
}

void peer_link::on_input() {
  while (socket_) {
    auto line = take_frame(socket_->input());
    if (!line)
      return fail(line.error().message());
    if (!line.value())
      return;
    if (pending_.empty())
      return fail(std::string{line.value()->payload});
    complete_next(line.value()->kind == frame_kind::status_line
                      ? std::expected<void, error>{}
                      : error{errc::scripted, line.value()->payload});
  }
}

void peer_link::complete_next(std::expected<void, error> result) {
  sent_command command = std::move(pending_.front());
  pending_.pop_front();
  pending_bytes_ -= command.bytes;
  command.on_complete(std::move(result));
}

void peer_link::expire_after(std::chrono::milliseconds timeout) {
  if (!pending_.empty() && clock_.now() - pending_.front().sent_at > timeout)
    fail(fmt::format("request timed out after {} ms", timeout.count()));
}

void peer_link::fail(std::string_view reason) {
  if (is_broken())
    return;
  last_error_ = reason;
  socket_.reset();
  while (!pending_.empty())
    complete_next(make_link_error());
}

error peer_link::make_link_error() const {
  return make_error("no reply from the node at {}: {}", peer_.to_string(), last_error_);
}

void peer_calls::call(const node_address& peer, std::span<const std::string> args,
                      std::chrono::milliseconds timeout, peer_callback on_complete) {
  peer_callback post_result = [&loop = loop_, on_complete = std::move(on_complete)](
                                  std::expected<void, error> result) mutable {
    loop.post([on_complete = std::move(on_complete), result = std::move(result)]() mutable {
      on_complete(std::move(result));
    });
  };
  calls_.remove_if([](const auto& entry) { return entry.first->is_idle(); });
  if (calls_.size() >= max_calls)
    return post_result(
        make_error("the limit of {} concurrent requests to other nodes is reached", max_calls));
  calls_.emplace_back(std::make_unique<peer_link>(loop_, clock_, settings_, peer), timeout)
      .first->send(encode_command(args), std::move(post_result));
}

void peer_calls::tick() {
  for (const auto& [link, timeout] : calls_)
    link->expire_after(timeout);
  calls_.remove_if([](const auto& entry) { return entry.first->is_idle(); });
}

} // namespace troupe
