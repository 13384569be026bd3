#include "watch_isolation.hpp"

#include "ascii.hpp"
#include "barrier.hpp"
#include "router.hpp"

namespace troupe::sdk::detail {
namespace {

constexpr std::size_t max_idle_connections = 16;

} // namespace

bool watch_isolation::affects_watches(const command& request) {
  const std::string& name = request.words()[0];
  return equals_ignore_case(name, "WATCH") || equals_ignore_case(name, "EXEC") ||
         equals_ignore_case(name, "UNWATCH");
}

future_base watch_isolation::start_call(std::shared_ptr<awaited_call> new_call) {
  shared_router_.check_not_inherited();
  static thread_local const std::shared_ptr<void> this_thread = std::make_shared<char>();
  const bool sets_watch = equals_ignore_case(new_call->name(), "WATCH");
  std::unique_lock lock{mutex_};
  remove_watches_of_exited_threads();
  auto entry = connections_by_thread_.find(this_thread);
  if (entry == connections_by_thread_.end() &&
      (!shared_watch_owner_ || shared_watch_owner_->lock() == this_thread)) {
    shared_watch_owner_ = sets_watch ? std::optional<thread_token>{this_thread} : std::nullopt;
    return shared_router_.start_call(std::move(new_call));
  }
  if (shared_router_.is_io_thread())
    throw std::logic_error{new_call->name() +
                           " cannot be called from a client's callback while a thread has a WATCH"};
  if (entry == connections_by_thread_.end()) {
    entry = connections_by_thread_.try_emplace(this_thread).first;
    if (!idle_connections_.empty()) {
      entry->second = std::move(idle_connections_.back());
      idle_connections_.pop_back();
    }
  }
  lock.unlock();
  future_base result = run_call(entry->second, new_call);
  if (!sets_watch) {
    lock.lock();
    private_connection released = std::move(connections_by_thread_.extract(entry).mapped());
    if (released.private_router && idle_connections_.size() < max_idle_connections)
      idle_connections_.push_back(std::move(released));
    lock.unlock();
  }
  return result;
}

void watch_isolation::remove_watches_of_exited_threads() {
  std::erase_if(connections_by_thread_, [](const auto& entry) { return entry.first.expired(); });
  if (shared_watch_owner_ && shared_watch_owner_->expired()) {
    shared_watch_owner_.reset();
    shared_router_.submit_call(make_call({"UNWATCH"}, idempotence::idempotent, ignore_result));
  }
}

future_base watch_isolation::run_call(private_connection& target,
                                      const std::shared_ptr<awaited_call>& new_call) {
  std::optional<session_state> session;
  run_barrier(shared_router_, *new_call, [&] { session = shared_router_.get_session(); });
  std::vector<command> session_commands = session->get_restore_commands();
  if (!target.private_router) {
    client_options options = shared_router_.get_options();
    options.on_connection = nullptr;
    options.on_push = nullptr;
    target = {router::create(std::move(options), session), session_commands};
  }
  if (!std::ranges::equal(session_commands, target.session_commands, {}, &command::words,
                          &command::words)) {
    for (const command& request : session_commands) {
      const auto restore_call = std::make_shared<awaited_call>(request, idempotence::idempotent);
      target.private_router->start_call(restore_call);
      if (const value& reply = restore_call->wait_for_result(); reply.is_error()) {
        if (!equals_ignore_case(new_call->name(), "WATCH"))
          target = {}; // Another thread must not inherit its watches.
        new_call->complete(value{reply});
        return future_base{new_call};
      }
    }
    target.session_commands = std::move(session_commands);
  }
  future_base result = target.private_router->start_call(new_call);
  new_call->wait_for_result();
  return result;
}

} // namespace troupe::sdk::detail
