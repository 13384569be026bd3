#pragma once

#include "actors/runtime/event_loop.hpp"

#include <memory>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace troupe {

using boost::asio::awaitable;

/// Runs the coroutines of one owner on an event loop. They may suspend only in `await_callback`.
///
/// Invariant: a coroutine starts and resumes only behind the loop's reentrancy guard.
/// Invariant: no coroutine resumes after its scope is destroyed. The loop destroys its frame later,
/// so the destructors of its locals must not use the owner.
class coroutine_scope {
public:
  explicit coroutine_scope(event_loop& loop) : loop_(loop) {}
  coroutine_scope(const coroutine_scope&) = delete;
  coroutine_scope& operator=(const coroutine_scope&) = delete;

  /// Starts `coroutine` in a later loop iteration. Its exceptions propagate out of the loop.
  void spawn(awaitable<void> coroutine);

  /// Calls `start(callback)`, and resumes with the arguments of `callback(Result...)`, which must
  /// not be called before `start` returns. Destroying `callback` uncalled ends the coroutine.
  template <class... Result, class Start>
  auto await_callback(Start start) {
    return suspend<Result...>(loop_, lifetime_, std::move(start));
  }

private:
  template <class... Result, class Start>
  static auto suspend(event_loop& loop, std::weak_ptr<void> lifetime, Start start) {
    auto initiate = [&loop, lifetime = std::move(lifetime),
                     start = std::move(start)](auto handler) mutable {
      start([&loop, lifetime, handler = std::move(handler)](Result... result) mutable {
        loop.guard().run_or_defer(
            [lifetime, handler = std::move(handler), ... result = std::move(result)]() mutable {
              if (!lifetime.expired())
                handler(std::move(result)...);
            });
      });
    };
    return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void(Result...)>(
        std::move(initiate), boost::asio::use_awaitable);
  }

  static awaitable<void> run_guarded(event_loop& loop, std::weak_ptr<void> lifetime,
                                     awaitable<void> coroutine);

  event_loop& loop_;
  const std::shared_ptr<void> lifetime_ = std::make_shared<bool>();
};

} // namespace troupe
