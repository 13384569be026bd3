// troupe publish and subscribe.

#include "clients/cli/connect.hpp"
#include "clients/cli/input.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/text.hpp"

#include <unistd.h>

namespace troupe::cli {

exit_code run_publish(const invocation& args) {
  const sdk::client client{args.server};
  const std::string payload = read_payload(args, [&] { return client.get_limits(); });
  const std::int64_t subscriber_count = client.publish(args.operands[0], payload);
  if (args.json)
    print_json(make_map({{"subscribers", make_integer(subscriber_count)}}));
  else
    print_line(std::to_string(subscriber_count));
  return exit_code::success;
}

exit_code run_subscribe(const invocation& args) {
  const sdk::client client = connect_with_logging(args.server);
  sdk::subscription subscription =
      args.patterns ? client.subscribe_to_patterns(args.operands) : client.subscribe(args.operands);
  if (::isatty(STDERR_FILENO) != 0)
    print_notice("subscribed; press Ctrl-C to exit");
  for (std::uint64_t message_count = 0; message_count != args.limit; ++message_count) {
    const sdk::message message = subscription.next().value();
    if (args.json)
      print_json(make_map(
          {{"channel", make_text(message.channel)}, {"payload", make_text(message.payload)}}));
    else
      print_line(escape_text(message.channel) + '\t' + escape_text(message.payload));
  }
  return exit_code::success;
}

} // namespace troupe::cli
