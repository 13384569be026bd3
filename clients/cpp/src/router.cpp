#include "router.hpp"

#include "ascii.hpp"
#include "call_errors.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <format>

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::seconds close_timeout{5};

std::atomic<unsigned> fork_count{0};

/// Makes a call with the position and deadline of `original`, whose result is ignored.
call_ptr make_auxiliary_call(command request, const call& original) {
  call_ptr new_call = make_call(std::move(request), idempotence::idempotent, ignore_result);
  new_call->sequence_number = original.sequence_number;
  new_call->deadline = original.deadline;
  return new_call;
}

} // namespace

std::shared_ptr<router> router::create(client_options options,
                                       const std::optional<session_state>& initial_session) {
  [[maybe_unused]] static const int atfork_status =
      ::pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
  const auto new_router = std::make_shared<router>(std::move(options));
  if (initial_session)
    new_router->client_.session = *initial_session;
  new_router->post_task([] {});
  new_router->thread_ = std::thread{[&loop = new_router->client_.loop] { loop.run(); }};
  new_router->self_ = new_router;
  return {new_router.get(), [](router* released_router) {
            // A forked child can neither join the parent's thread nor rely on its locks.
            if (!released_router->is_inherited())
              released_router->close();
          }};
}

router::router(client_options options)
    : client_{.options = std::move(options)}, initial_fork_count_(fork_count),
      home_connection_(client_, *this, client_.options.shard) {}

void router::close() {
  const auto last_owner = std::move(self_);
  post_task([this] {
    is_closing_ = true;
    for_each_connection(
        [](connection& target) { target.start_close(clock::now() + close_timeout); });
  });
  thread_.join();
}

bool router::is_inherited() const {
  return fork_count.load(std::memory_order_relaxed) != initial_fork_count_;
}

void router::check_not_inherited() const {
  if (is_inherited())
    throw std::logic_error{"a client cannot be used after fork; create a new one in the child"};
}

void router::post_task(std::function<void()> task) {
  client_.loop.post([this, task = std::move(task)] {
    drain_inbox();
    task();
    flush_connections();
  });
}

future_base router::start_call(std::shared_ptr<awaited_call> new_call) {
  check_not_inherited();
  new_call->owner = self_;
  submit_call(new_call);
  return future_base{std::move(new_call)};
}

void router::submit_call(call_ptr new_call) {
  std::unique_lock lock{inbox_mutex_};
  const bool needs_wakeup = inbox_.empty();
  inbox_.push_back(std::move(new_call));
  lock.unlock();
  if (needs_wakeup)
    post_task([] {});
}

void router::submit_calls(std::vector<call_ptr>& batch) {
  std::unique_lock lock{inbox_mutex_};
  const bool needs_wakeup = inbox_.empty() && !batch.empty();
  std::ranges::move(batch, std::back_inserter(inbox_));
  lock.unlock();
  batch.clear();
  if (needs_wakeup)
    post_task([] {});
}

void router::cancel_call(call_ptr target) {
  post_task([this, target = std::move(target)] {
    for_each_connection([&](connection& candidate) { candidate.cancel_call(target); });
  });
}

void router::flush_connections() {
  bool is_closed = is_closing_;
  for_each_connection([&](connection& target) {
    target.flush_calls();
    is_closed = is_closed && !target.has_calls();
  });
  if (is_closed)
    client_.loop.stop();
}

void router::drain_inbox() {
  std::vector<call_ptr> batch;
  {
    const std::lock_guard lock{inbox_mutex_};
    batch.swap(inbox_);
  }
  const auto deadline = clock::now() + client_.options.connection_wait;
  for (call_ptr& new_call : batch) {
    if (!new_call->prepare(client_.subscriptions))
      continue;
    new_call->sequence_number = ++last_sequence_number_;
    new_call->deadline = deadline;
    routes_by_slot_ ? dispatch_by_slot(std::move(new_call))
                    : home_connection_.enqueue_call(std::move(new_call));
  }
}

bool router::is_routing_due() const {
  return !routes_by_slot_ && client_.cluster.has_slot_map() &&
         !home_connection_.get_shard().empty();
}

void router::start_routing() {
  routes_by_slot_ = true;
  watch_connection_ = home_connection_.is_watching() ? &home_connection_ : nullptr;
  for (call_ptr& pending_call : home_connection_.take_pending_calls())
    dispatch_by_slot(std::move(pending_call));
}

void router::dispatch_by_slot(call_ptr new_call) {
  const std::string& name = new_call->name();
  connection* target = &home_connection_;
  if (const std::string* shard = new_call->get_target_shard())
    target = &get_shard_connection(*shard);
  else if (const std::string* key = client_.commands.find_first_key(new_call->get_routing_source()))
    target = &get_slot_connection(get_key_slot(*key));
  else if (auto error = check_shard_coverage(*new_call)) {
    // A rejected transaction ends its watches, like any other.
    if (equals_ignore_case(name, "EXEC") && watch_connection_ != nullptr)
      std::exchange(watch_connection_, nullptr)
          ->enqueue_call(make_auxiliary_call({"UNWATCH"}, *new_call));
    return new_call->complete(std::move(*error));
  }

  if (equals_ignore_case(name, "WATCH")) {
    if (watch_connection_ != nullptr && watch_connection_ != target)
      return new_call->complete(make_cross_shard_watch_error());
    watch_connection_ = target;
  } else if (equals_ignore_case(name, "EXEC") || equals_ignore_case(name, "UNWATCH")) {
    if (watch_connection_ != nullptr)
      target = std::exchange(watch_connection_, nullptr);
  } else if (is_authentication(new_call->request)) {
    for (const std::string& shard : client_.cluster.get_slot_owners())
      if (connection& other = get_shard_connection(shard); &other != target)
        other.enqueue_call(make_auxiliary_call(new_call->request, *new_call));
  }
  target->enqueue_call(std::move(new_call));
}

std::optional<value> router::check_shard_coverage(const call& keyless_call) const {
  const command* request = client_.options.shard.empty()
                               ? client_.commands.find_shard_scoped_command(keyless_call)
                               : nullptr;
  const std::size_t shard_count = request != nullptr ? client_.cluster.get_slot_owners().size() : 0;
  if (shard_count < 2)
    return std::nullopt;
  return value::of_error(value::fault::usage, "USAGE",
                         std::format("{} has no key and would reach only one of {} shards: use "
                                     "call_each, or add ?shard=NAME to the URL",
                                     to_upper(request->words()[0]), shard_count));
}

connection& router::get_shard_connection(const std::string& shard) {
  if (shard == home_connection_.get_shard())
    return home_connection_;
  connection::pool& owner = *this;
  const auto [entry, is_new] = other_connections_.try_emplace(shard, client_, owner, shard);
  if (is_new && is_closing_)
    entry->second.start_close(clock::now() + close_timeout);
  return entry->second;
}

connection& router::get_slot_connection(slot_number slot) {
  return routes_by_slot_ ? get_shard_connection(client_.cluster.get_slot_owner(slot))
                         : home_connection_;
}

connection& router::get_topic_connection(const topic& subscribed_topic) {
  return subscribed_topic.kind == topic_kind::shard
             ? get_slot_connection(get_key_slot(subscribed_topic.name))
             : home_connection_;
}

std::vector<std::string> router::get_shard_names() const {
  return routes_by_slot_ ? client_.cluster.get_slot_owners()
                         : std::vector{home_connection_.get_shard()};
}

} // namespace troupe::sdk::detail
