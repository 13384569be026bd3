#include "broker/net/coroutine_scope.hpp"

#include <exception>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace troupe {

void coroutine_scope::spawn(awaitable<void> coroutine) {
  boost::asio::co_spawn(loop_.io(), run_guarded(loop_, lifetime_, std::move(coroutine)),
                        [](const std::exception_ptr& exception) {
                          if (exception)
                            std::rethrow_exception(exception);
                        });
}

/// `co_spawn` starts this outside the guard, and possibly after the scope is destroyed.
awaitable<void> coroutine_scope::run_guarded(event_loop& loop, std::weak_ptr<void> lifetime,
                                             awaitable<void> coroutine) {
  const auto post_task = [&loop](task resume) { loop.post_io_task(std::move(resume)); };
  co_await suspend<>(loop, std::move(lifetime), post_task);
  co_await std::move(coroutine);
}

} // namespace troupe
