#pragma once

#include "broker/commands/jobs/job_options.hpp"

namespace troupe {

/// Borrows `bytes` from `owner`, unless that is empty.
inline void reply_shared(reply_sink& reply, std::string_view bytes, const shared_bytes& owner) {
  if (owner)
    reply.write_shared_bulk(bytes, owner);
  else
    reply.write_bulk(bytes);
}

/// Writes the entries of a map, with nil for what is absent.
struct map_fields {
  void bytes(std::string_view name, std::optional<std::string_view> value) const {
    reply.write_label(name);
    if (value)
      reply.write_bulk(*value);
    else
      reply.write_null();
  }
  /// Truncates `value` to `preview_bytes`. `owner` is the block that holds it, or empty.
  void data(std::string_view name, std::optional<std::string_view> value,
            const shared_bytes& owner = job_bytes::no_owner) const {
    reply.write_label(name);
    if (value)
      reply_shared(reply, value->substr(0, preview_bytes), owner);
    else
      reply.write_null();
  }
  /// Writes nil for an empty `value`.
  void name(std::string_view name, std::string_view value) const {
    bytes(name, value.empty() ? std::nullopt : std::optional{value});
  }
  void label(std::string_view name, std::string_view value) const {
    reply.write_label(name);
    reply.write_label(value);
  }
  void number(std::string_view name, std::integral auto value) const {
    reply.write_label(name);
    reply.write_integer(static_cast<std::int64_t>(value));
  }
  /// Writes nil for zero and `never`.
  void time(std::string_view name, const store_clock& clock, due_time value) const {
    if (value.get_duration().count() == 0 || value.get_duration() == never.time_since_epoch())
      bytes(name, std::nullopt);
    else
      number(name, clock.to_wall(value).time_since_epoch().count());
  }

  reply_sink& reply;
  std::size_t preview_bytes = SIZE_MAX;
};

/// The map of JOB.GET.
void reply_job(command_context& context, const parent_resolver& resolver, const queue_key& queue,
               const job& item, std::optional<std::size_t> preview_bytes = std::nullopt);
/// The same for a job of `job_queue::get_succeeded`, of which only the id and the state are known.
void reply_succeeded_job(command_context& context, const parent_resolver& resolver,
                         const queue_key& queue, job_number number);
/// About the size of `reply_job`'s reply.
std::size_t estimate_reply_bytes(const command_context& context, const parent_resolver& resolver,
                                 const job& item, std::optional<std::size_t> preview_bytes);

} // namespace troupe
