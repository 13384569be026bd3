#include "broker/commands/server/command_properties.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/commands/server/descriptions.hpp"
#include "store/jobs/job_history.hpp"
#include "store/jobs/job_request.hpp"

namespace troupe {

namespace {

void write_client_flags(reply_sink& reply, const command_entry& spec) {
  const bool uses_data = spec.is(flag::read | flag::write);
  reply_flags(reply,
              select_flags({{!spec.subcommands.empty(), "container"},
                            {spec.is(flag::read), "readonly"},
                            {spec.is(flag::write), "write"},
                            {spec.is(flag::runs_script), "script"},
                            {spec.is(flag::read | flag::idempotent), "idempotent"},
                            {spec.is(flag::blocking) && !spec.is(flag::long_running), "blocking"},
                            {spec.is(flag::long_running), "long_running"},
                            {spec.is(flag::shard_scoped) || (uses_data && !spec.keys.has_keys()),
                             "shard_scoped"}}));
}

void write_first_key(reply_sink& reply, const key_positions& keys) {
  reply.begin_map(1);
  if (keys.first > 0 || keys.count_index > 0) {
    reply.write_label(keys.first > 0 ? "index" : "count_index");
    reply.write_integer(keys.first > 0 ? keys.first : keys.count_index);
  } else {
    reply.write_label("keyword");
    reply.write_label(keys.keyword);
  }
}

void write_options(reply_sink& reply, const command_entry& spec) {
  std::map<std::string_view, std::size_t> value_counts;
  for (const option_arity& option : spec.options)
    value_counts.emplace(option.keyword, option.value_count);
  reply.begin_map(2);
  reply.write_label("index");
  // A keyword is itself a required argument; other options follow all required arguments.
  reply.write_integer(spec.keys.keyword != nullptr ? 1 : std::abs(spec.arity));
  reply.write_label("value_counts");
  reply.begin_map(value_counts.size());
  for (const auto& [name, count] : value_counts) {
    reply.write_label(name);
    reply.write_count(count);
  }
}

void write_properties(reply_sink& reply, const command_entry& spec) {
  const bool has_key =
      spec.keys.first > 0 || spec.keys.count_index > 0 || spec.keys.keyword != nullptr;
  const bool has_idempotent_options = !spec.idempotent_options.empty();
  const bool has_options = !spec.options.empty();
  reply.begin_map(1 + int{has_key} + int{has_idempotent_options} + int{has_options});
  reply.write_label("flags");
  write_client_flags(reply, spec);
  if (has_key) {
    reply.write_label("first_key");
    write_first_key(reply, spec.keys);
  }
  if (has_idempotent_options) {
    reply.write_label("idempotent_with");
    reply_flags(reply, {std::from_range, spec.idempotent_options});
  }
  if (has_options) {
    reply.write_label("options");
    write_options(reply, spec);
  }
}

void write_job_limits(reply_sink& reply) {
  constexpr std::pair<std::string_view, std::int64_t> limits[] = {
      {"max_name_bytes", max_job_name_bytes},
      {"max_payload_bytes", max_job_bytes},
      {"max_result_bytes", max_job_bytes},
      {"max_progress_bytes", max_progress_bytes},
      {"max_error_bytes", job_error::max_message_bytes},
      {"max_duration_ms", max_job_duration_ms},
      {"max_attempts", max_job_count},
      {"min_priority", min_job_priority},
      {"max_priority", max_job_priority}};
  reply.begin_map(std::size(limits));
  for (const auto& [name, value] : limits) {
    reply.write_label(name);
    reply.write_integer(value);
  }
}

} // namespace

void reply_command_properties(command_context& context) {
  const auto& entries = context.keyspace.commands().commands();
  context.reply.begin_map(2);
  context.reply.write_label("commands");
  context.reply.begin_map(entries.size());
  for (const command_entry& spec : entries) {
    context.reply.write_label(spec.name);
    write_properties(context.reply, spec);
  }
  context.reply.write_label("limits");
  write_job_limits(context.reply);
}

} // namespace troupe
