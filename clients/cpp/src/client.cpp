#include "troupe/client.hpp"

#include "argument_checks.hpp"
#include "ascii.hpp"
#include "barrier.hpp"
#include "router.hpp"

namespace troupe::sdk {
namespace {

using detail::awaited_call;
using detail::idempotence;

/// Rejects the commands that change connection state which the client could not restore.
void check_is_callable(const command& request) {
  const std::string name = detail::to_upper(request.words()[0]);
  if (name.ends_with("SUBSCRIBE"))
    throw std::invalid_argument{name + " cannot be called directly: use subscribe"};
  if (name == "RESET")
    throw std::invalid_argument{"RESET cannot be called on a shared connection"};
}

struct shard_call final : awaited_call {
  shard_call(command initial_request, std::string shard)
      : awaited_call(std::move(initial_request), idempotence::from_properties),
        target_shard(std::move(shard)) {}

  const std::string* get_target_shard() const override { return &target_shard; }

  std::string target_shard;
};

client_options validate_options(client_options options) {
  detail::check_timeout("connection_wait", options.connection_wait);
  detail::check_timeout("call_timeout", options.call_timeout);
  if (!options.tls && !(options.ca_file + options.certificate_file + options.key_file).empty())
    throw std::invalid_argument{"ca_file, certificate_file and key_file require the option tls"};
  if (!options.key_file.empty() && options.certificate_file.empty())
    throw std::invalid_argument{"key_file requires certificate_file"};
  return options;
}

future_base start_user_call(detail::router& router, std::shared_ptr<awaited_call> new_call) {
  return detail::watch_isolation::affects_watches(new_call->request)
             ? router.get_watch_isolation().start_call(std::move(new_call))
             : router.start_call(std::move(new_call));
}

value forward_result(value&& result) {
  return std::move(result);
}

} // namespace

client::client(client_options options)
    : router_(detail::router::create(validate_options(std::move(options)))) {}

future<value> client::call_async(command request) const {
  check_is_callable(request);
  auto new_call = std::make_shared<awaited_call>(std::move(request), idempotence::from_properties);
  return {start_user_call(*router_, std::move(new_call)), forward_result};
}

std::vector<std::string> client::shards() const {
  return detail::fetch_shard_names(*router_);
}

server_limits client::get_limits() const {
  return detail::fetch_limits(*router_, {"PING"});
}

std::map<std::string, value> client::call_each(const command& request) const {
  check_is_callable(request);
  if (detail::watch_isolation::affects_watches(request))
    throw std::invalid_argument{request.words()[0] + " cannot be passed to call_each: use call"};
  std::map<std::string, future<value>> futures;
  for (const std::string& shard : shards())
    futures.try_emplace(shard, router_->start_call(std::make_shared<shard_call>(request, shard)),
                        forward_result);
  std::map<std::string, value> results;
  for (auto& [shard, pending_result] : futures)
    results.emplace(shard, pending_result.get());
  return results;
}

future<client::transaction_result> client::transaction_async(std::vector<command> commands) const {
  for (const command& request : commands) {
    check_is_callable(request);
    const std::string& name = request.words()[0];
    if (detail::equals_ignore_case(name, "SELECT") || detail::equals_ignore_case(name, "AUTH"))
      throw std::invalid_argument{name + " cannot be part of a transaction: call it first"};
  }
  auto new_call = std::make_shared<awaited_call>(command{"EXEC"}, idempotence::non_retryable);
  new_call->transaction_commands = std::move(commands);
  return {start_user_call(*router_, std::move(new_call)), [](value&& result) {
            return result.is_nil() ? std::nullopt : transaction_result{std::move(result).items()};
          }};
}

} // namespace troupe::sdk
