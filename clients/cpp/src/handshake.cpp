#include "handshake.hpp"

#include "call_errors.hpp"

namespace troupe::sdk::detail {

void handshake::start() {
  for (command& request : session_.get_restore_commands())
    channel_.send_internal_command(std::move(request), [this](const value& reply, const call&) {
      if (reply.is_error())
        handle_error(reply);
    });
  request_command_properties();
  channel_.send_internal_command({"HELLO"}, [this](const value& reply, const call&) {
    if (!reply.is_error())
      listener_.on_node_identified(resolver_.get_rejection_reason(hello_reply{reply}));
    else if (reply.error_code() == "BUSY" && resolver_.has_alternatives())
      handle_error(reply);
    else
      listener_.on_node_identified(std::nullopt);
  });
}

void handshake::request_command_properties() {
  needs_command_properties_ = false;
  const auto on_reply = [this](const value& reply, const call&) {
    if (!reply.is_error())
      return commands_.load(reply);
    if (reply.error_code() == "NOAUTH") {
      needs_command_properties_ = true;
      return;
    }
    // A supported server knows the command, and allows it to every authenticated user.
    if (reply.error_code() != "ERR" && reply.error_code() != "NOPERM")
      return handle_error(reply);
    const std::string reason =
        "the server is too old for this client: COMMAND PROPERTIES failed with " +
        format_error(reply);
    listener_.on_handshake_error(reason, make_connection_error(reason, "INCOMPATIBLE"));
  };
  channel_.send_internal_command({"COMMAND", "PROPERTIES"}, on_reply);
}

void handshake::restore_subscription(const topic& subscribed_topic, message_queue_list queues) {
  auto on_reply = [this, queues = std::move(queues)](const value& reply, const call& request) {
    if (reply.error_code() == "BUSY" || policy_.should_retry_rejection(request))
      listener_.on_handshake_error(std::string{reply.error_message()}, {});
    else if (reply.is_error())
      for (const auto& messages : queues)
        messages->close(reply);
  };
  channel_.send_internal_command(
      make_topic_command(subscribed_topic.kind, "SUBSCRIBE").add(subscribed_topic.name),
      std::move(on_reply));
}

void handshake::check_readiness() {
  channel_.send_internal_command({"PING"}, [this](const value& reply, const call& request) {
    if (resolver_.has_alternatives() && !request.rejection_code.empty())
      listener_.on_handshake_error(std::string{reply.error_message()}, {});
    else
      listener_.on_readiness_checked(reply.error_code() == "LOADING");
  });
}

void handshake::handle_error(const value& error) {
  listener_.on_handshake_error(std::string{error.error_message()},
                               error.error_code() == "BUSY" ? value{} : error);
}

} // namespace troupe::sdk::detail
