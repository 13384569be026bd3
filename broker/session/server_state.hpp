#pragma once

#include "actors/runtime/event_loop.hpp"
#include "store/base/clock.hpp"
#include "store/base/error.hpp"

#include <string>

namespace troupe {

/// The identity of this run of the server, and whether it is ending.
class server_state {
public:
  server_state(event_loop& loop, instant started_at, std::string run_id)
      : started_at(started_at), run_id(std::move(run_id)), loop_(loop) {}

  /// Stops the event loop with an error, and sends no uncommitted reply.
  void abort(const error& reason) {
    result_ = error{reason.message()};
    loop_.stop();
  }
  const std::expected<void, error>& get_result() const { return result_; }

  const instant started_at;
  /// Distinguishes this run of the server from any other.
  const std::string run_id;
  bool is_stopping = false;
  bool saves_before_stopping = false;

private:
  event_loop& loop_;
  std::expected<void, error> result_;
};

} // namespace troupe
