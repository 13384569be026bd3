#include "command_table.hpp"

#include "ascii.hpp"

namespace troupe::sdk::detail {
namespace {

server_limits parse_limits(const value& fields) {
  const auto get_integer = [&](std::string_view name) { return fields.at(name).integer(); };
  const auto get_size = [&](std::string_view name) {
    return static_cast<std::size_t>(get_integer(name));
  };
  return {.max_name_bytes = get_size("max_name_bytes"),
          .max_payload_bytes = get_size("max_payload_bytes"),
          .max_result_bytes = get_size("max_result_bytes"),
          .max_progress_bytes = get_size("max_progress_bytes"),
          .max_error_bytes = get_size("max_error_bytes"),
          .max_duration = std::chrono::milliseconds{get_integer("max_duration_ms")},
          .max_attempts = get_integer("max_attempts"),
          .min_priority = get_integer("min_priority"),
          .max_priority = get_integer("max_priority")};
}

} // namespace

void command_table::load(const value& reply) {
  const std::vector<value>& entries = reply.at("commands").items();
  std::unordered_map<std::string, command_properties> commands;
  for (std::size_t index = 0; index + 1 < entries.size(); index += 2)
    commands.try_emplace(entries[index].string(), entries[index + 1]);
  limits_ = parse_limits(reply.at("limits"));
  commands_ = std::move(commands);
}

const command_properties& command_table::get_properties(const command& request) const {
  const auto& args = request.words();
  auto entry = commands_.find(to_upper(args[0]));
  if (entry != commands_.end() && entry->second.is_container && args.size() > 1)
    entry = commands_.find(entry->first + " " + to_upper(args[1]));
  return entry == commands_.end() ? unknown_command_ : entry->second;
}

bool command_table::is_idempotent(const call& subject) const {
  if (subject.retry_mode != idempotence::from_properties)
    return subject.retry_mode == idempotence::idempotent;
  return get_properties(subject.request).is_idempotent(subject.request.words());
}

bool command_table::is_readonly(const call& subject) const {
  const auto is_read = [this](const command& request) {
    return get_properties(request).is_readonly;
  };
  return subject.transaction_commands.empty()
             ? is_read(subject.request)
             : !subject.is_guarded && std::ranges::all_of(subject.transaction_commands, is_read);
}

bool command_table::may_write(const call& subject) const {
  const command_properties& properties = get_properties(subject.request);
  return !properties.is_known || properties.is_write || properties.is_script ||
         !subject.transaction_commands.empty();
}

bool command_table::is_blocking(const call& subject) const {
  return get_properties(subject.request).is_blocking;
}

bool command_table::has_timeout(const call& subject) const {
  const command_properties& properties = get_properties(subject.request);
  return !properties.is_blocking && !properties.is_long_running;
}

const std::string* command_table::find_first_key(const call& subject) const {
  for (const command& request : subject.transaction_commands)
    if (const std::string* key = get_properties(request).find_first_key(request.words()))
      return key;
  return get_properties(subject.request).find_first_key(subject.request.words());
}

const command* command_table::find_shard_scoped_command(const call& subject) const {
  for (const command& request : subject.transaction_commands)
    if (get_properties(request).is_shard_scoped)
      return &request;
  return get_properties(subject.request).is_shard_scoped ? &subject.request : nullptr;
}

} // namespace troupe::sdk::detail
