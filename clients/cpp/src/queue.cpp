#include "troupe/queue.hpp"

#include "argument_checks.hpp"
#include "barrier.hpp"
#include "router.hpp"

namespace troupe::sdk {
namespace {

/// A JOB.ADD, which holds a number in its producer's window until it completes.
struct add_call final : detail::awaited_call {
  add_call(command add_request, detail::producer& client_producer)
      : awaited_call(std::move(add_request), detail::idempotence::idempotent),
        source(client_producer), number(client_producer.acquire_number()) {
    request.add("ONCE", source.name(), number);
  }

  void complete(value&& reply) override {
    request = {"JOB.ADD"}; // Frees the payload, since the future may be kept.
    source.release_number(number);
    awaited_call::complete(std::move(reply));
  }

  detail::producer& source;
  std::uint64_t number;
};

void check_job_options(const job_options& options) {
  using namespace std::chrono_literals;
  for (const auto& [name, duration] : {std::pair{"delay", options.delay},
                                       {"ttl", options.ttl},
                                       {"timeout", options.timeout},
                                       {"debounce", options.debounce},
                                       {"keep", options.keep}})
    detail::check_duration(name, duration.value_or(0ms));
  detail::check_duration("lease", options.lease.value_or(1ms), 1ms);
  detail::check_minimum("attempts", options.attempts.value_or(1), 1);
  detail::check_minimum("max_lost", options.max_lost.value_or(1), 1);
  if (options.backoff) {
    detail::check_duration("backoff.base", options.backoff->base);
    detail::check_duration("backoff.max", options.backoff->max, options.backoff->base);
  }
  if ((options.replace || options.debounce) && !options.unique)
    throw std::invalid_argument{"the options replace and debounce require the option unique"};
  if (options.regardless && options.after.empty())
    throw std::invalid_argument{"the option regardless requires the option after"};
  if (options.delay.has_value() + options.at.has_value() + options.debounce.has_value() > 1)
    throw std::invalid_argument{"only one of the options delay, at and debounce can be given"};
}

void append_job_options(command& request, const job_options& options) {
  const auto add_if_set = [&](const char* option, const auto& option_value) {
    if (option_value)
      request.add(option, *option_value);
  };
  check_job_options(options);
  add_if_set("ID", options.id);
  add_if_set("PRIORITY", options.priority);
  add_if_set("DELAY", options.delay);
  if (options.at)
    request.add("AT", options.at->time_since_epoch());
  add_if_set("TTL", options.ttl);
  add_if_set("ATTEMPTS", options.attempts);
  add_if_set("MAX-LOST", options.max_lost);
  if (options.backoff)
    request.add("BACKOFF", options.backoff->base, options.backoff->max);
  add_if_set("LEASE", options.lease);
  add_if_set("TIMEOUT", options.timeout);
  add_if_set("GROUP", options.group);
  add_if_set("UNIQUE", options.unique);
  add_if_set("DEBOUNCE", options.debounce);
  if (options.replace && !options.debounce)
    request.add("REPLACE");
  for (const job_options::parent& parent : options.after)
    request.add("AFTER", parent.queue, parent.id);
  if (options.regardless)
    request.add("REGARDLESS");
  add_if_set("KEEP", options.keep);
}

std::optional<job_info> parse_job_info(value&& fields) {
  if (fields.is_nil())
    return std::nullopt;
  const auto get_optional_string = [&](const char* name) {
    const value& field = fields.at(name);
    return field.is_nil() ? std::nullopt : std::optional{field.string()};
  };
  job_info job;
  job.id = fields.at("id").string();
  job.state = fields.at("state").string();
  job.payload = get_optional_string("payload").value_or("");
  job.is_payload_dropped = fields.at("payload").is_nil();
  job.attempts = fields.at("attempts").integer();
  job.result = get_optional_string("result");
  job.progress = get_optional_string("progress");
  for (const value& error : fields.at("errors").items())
    job.errors.push_back(error.string());
  job.fields = std::move(fields);
  return job;
}

} // namespace

future<std::string> queue::add_async(std::string_view payload, const job_options& options) const {
  detail::router& router = *client_.router_;
  command request{"JOB.ADD", name_, payload};
  append_job_options(request, options);
  router.check_not_inherited(); // Must precede the use of the producer.
  return {router.start_call(std::make_shared<add_call>(std::move(request), router.get_producer())),
          [](value&& id) { return std::move(id).string(); }};
}

server_limits queue::get_limits() const {
  return detail::fetch_limits(*client_.router_, {"JOB.ADD", name_});
}

std::optional<job_info> queue::get(std::string_view id) const {
  return parse_job_info(call_queue_command("JOB.GET", id));
}

future<std::optional<job_info>> queue::wait_async(std::string_view id,
                                                  std::chrono::milliseconds timeout) const {
  detail::check_duration("timeout", timeout);
  return {client_.call_async("JOB.WAIT", name_, id, timeout), parse_job_info};
}

job_page queue::list(std::string_view state, std::string_view cursor, std::size_t count) const {
  std::vector<value> reply =
      call_queue_command("JOB.LIST", state, "CURSOR", cursor, "COUNT", count).items();
  job_page page;
  if (reply.at(0).string() != "0")
    page.next = reply[0].string();
  for (value& fields : std::move(reply.at(1)).items())
    page.jobs.push_back(*parse_job_info(std::move(fields)));
  return page;
}

void queue::schedule(std::string_view entry, std::string_view expression, std::string_view payload,
                     std::string_view zone, const job_options& options) const {
  command request{"CRON.SET", name_, entry, expression, payload, "TZ", zone};
  append_job_options(request, options);
  client_.call(std::move(request));
}

} // namespace troupe::sdk
