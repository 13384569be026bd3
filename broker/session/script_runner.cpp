#include "broker/session/script_runner.hpp"

#include "broker/config/version.hpp"
#include "store/base/numbers.hpp"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <ranges>
#include <thread>

namespace troupe {

using namespace std::chrono_literals;

namespace {

std::expected<std::size_t, error> count_keys(const command_context& context, bool function) {
  const auto count = to_integer(context.args[2]);
  if (!count)
    return error{function ? "Bad number of keys provided"
                          : "value is not an integer or out of range"};
  if (*count < 0)
    return error{"Number of keys can't be negative"};
  if (std::cmp_greater(*count, context.args.size() - 3))
    return error{"Number of keys can't be greater than number of args"};
  return static_cast<std::size_t>(*count);
}

bool source_declares_no_writes(std::string_view source) {
  if (!source.starts_with("#!"))
    return false;
  auto line = shebang::parse(source);
  return line && std::ranges::any_of(line.value().options, [](std::string_view option) {
           return option.contains("no-writes");
         });
}

} // namespace

script_runner::script_runner(const options& settings, keyspace_directory& keyspace,
                             admission_pipeline& admission, monitor_feed& monitors,
                             busy_script_poller& poller, const server_state& state,
                             std::uint64_t seed)
    : settings_(settings), keyspace_(keyspace), admission_(admission), monitors_(monitors),
      poller_(poller), state_(state), lua_(redis_version, seed) {}

bool script_runner::declares_no_writes(const command_spec& spec, arguments args) {
  if (spec.script == script_reference::source)
    return source_declares_no_writes(args[1]);
  if (running_ || keyspace_.is_loading()) // No library can be compiled now.
    return false;
  const callable* script =
      spec.script == script_reference::digest ? cache_.find(args[1]) : functions().find(args[1]);
  return script != nullptr && script->flags.no_writes();
}

command_spec script_runner::get_effective_spec(const command_spec& spec, arguments args) {
  command_spec effective = spec;
  if (spec.is(flag::runs_script) && spec.is(flag::may_write) && declares_no_writes(spec, args))
    effective.flags = (spec.flags & ~flag::may_write) | flag::read;
  return effective;
}

std::expected<void, error> script_runner::run(command_context& context, const callable& script) {
  const std::size_t key_count = TRY(count_keys(context, script.is_function));
  const bool is_read_only_command = context.spec.is(flag::read);
  if (is_read_only_command && script.flags.declared && !script.flags.no_writes())
    return error{"Can not execute a script with write flag using *_ro command."};
  TRY(admission_.admit_script(context, script.flags));
  monitors_.show_script_step(context.caller.get_client(), context.caller.db, context.args);
  const arguments keys = context.args.subspan(3, key_count);
  for (const std::string_view name :
       keys | std::views::drop(1)) // The `key_prefetcher` has the first.
    context.db().entries().prefetch(hash_name(name));

  running_.emplace(context, script, is_read_only_command || script.flags.no_writes());
  const absl::Cleanup finish = [&, selected = context.caller.db] {
    context.caller.db = selected;
    running_.reset();
    poller_.end_polling();
  };
  const std::size_t start = context.reply.position();
  auto result = lua_.run(script, keys, context.args.subspan(3 + key_count), *this, context.reply);
  if (result || result.error().code() == errc::scripted) [[likely]]
    return result;
  // The error of one of its calls, which has been counted.
  ++context.keyspace.stats().commands[context.spec.index].failed;
  context.reply.rewind(start);
  context.reply.write_error_reply(result.error());
  return {};
}

void script_runner::call(arguments args, reply_sink& reply) {
  command_executor& executor = keyspace_.executor();
  const command_entry* spec = keyspace_.commands().identify_command(args);
  if (spec == nullptr) [[unlikely]]
    return executor.reply_error(reply, error{"Unknown Redis command called from script"});
  session& caller = running_->context.caller;
  const auto reject_call = [&](const error& reason) {
    ++keyspace_.stats().commands[spec->index].rejected;
    executor.reply_error(reply, reason);
  };
  if (spec->handler == nullptr || !spec->accepts_argument_count(args.size())) [[unlikely]]
    return reject_call(error{"Wrong number of args calling Redis command from script"});
  if (const auto result = admission_.admit(request_origin::script, caller, *spec, args); !result)
      [[unlikely]]
    return reject_call(result.error());
  monitors_.show_script_step(nullptr, caller.db, args);
  executor.execute_nested(*spec, args, caller, reply);
}

std::expected<bool, error> script_runner::is_permitted(arguments args) const {
  const command_entry* spec = keyspace_.commands().identify_command(args);
  if (spec == nullptr)
    return error{"Invalid command passed to redis.acl_check_cmd()"};
  if (!spec->accepts_argument_count(args.size()))
    return error{"Wrong number of args for redis.acl_check_cmd()"};
  const acl_user* user = running_->context.caller.user.get();
  return user == nullptr || !user->check(*spec, args);
}

std::expected<void, error> script_runner::check_interrupt(std::chrono::milliseconds elapsed) {
  const std::chrono::milliseconds threshold{settings_.busy_threshold_ms};
  if (threshold == 0ms || elapsed < threshold)
    return {};
  if (std::exchange(running_->elapsed, elapsed) == 0ms)
    spdlog::warn("script {} has run for {} ms, so other clients get BUSY", running_->script.name,
                 elapsed.count());
  poller_.poll();
  if (state_.is_stopping && running_->has_written && !state_.saves_before_stopping) {
    spdlog::warn("stopping in the middle of script {}; none of its writes is kept",
                 running_->script.name);
    poller_.stop_server();
  }
  if (poller_.is_loop_stopped() || (state_.is_stopping && !running_->has_written))
    return error{"Script killed because the server is stopping."};
  if (running_->killed)
    return make_error("Script killed by user with {} KILL...",
                      running_->script.is_function ? "FUNCTION" : "SCRIPT");
  return {};
}

error script_runner::make_busy_error() const {
  return {
      errc::busy,
      fmt::format("Redis is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.",
                  running_->script.is_function ? "FUNCTION" : "SCRIPT")};
}

std::expected<void, error> script_runner::kill(bool function) {
  if (!running_)
    return error{errc::not_busy, "No scripts in execution right now."};
  if (running_->has_written)
    return error{errc::unkillable,
                 "Sorry the script already executed write commands against the dataset. You can "
                 "either wait the script termination or kill the server in a hard way using the "
                 "SHUTDOWN NOSAVE command."};
  if (function != running_->script.is_function)
    return make_busy_error();
  running_->killed = true;
  return {};
}

const function_set& script_runner::functions() {
  if (functions_)
    return *functions_;
  // What was accepted once must load again, whatever the limits are now.
  lua_.set_memory_limit(SIZE_MAX);
  function_set& loaded = functions_.emplace();
  for (const auto& [name, source] : keyspace_.data().libraries()) {
    auto library = function_library::load(lua_, source, std::chrono::milliseconds::max());
    if (const auto added =
            library ? loaded.add(library.value(), false) : std::move(library).error();
        !added)
      spdlog::error("the stored library '{}' does not load: {}", name, added.error().message());
  }
  lua_.set_memory_limit(settings_.script_memory_bytes);
  return loaded;
}

void script_runner::replace_functions(function_set changed) {
  dataset& data = keyspace_.data();
  const auto& before = functions().libraries();
  keyspace_.executor().mark_state_modified();
  for (const auto& [name, library] : before)
    if (!changed.libraries().contains(name))
      data.remove_library(name);
  for (const auto& [name, library] : changed.libraries())
    if (const auto old = before.find(name); old == before.end() || old->second != library)
      data.set_library(name, library->source);
  functions_ = std::move(changed);
}

} // namespace troupe
