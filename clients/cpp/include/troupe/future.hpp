#pragma once

#include "troupe/value.hpp"

#include <chrono>
#include <memory>
#include <utility>

namespace troupe::sdk {

namespace detail {
struct awaited_call;
}

/// The base class of futures. Destroying one does not cancel its call.
class future_base {
public:
  explicit future_base(std::shared_ptr<detail::awaited_call> call) : call_(std::move(call)) {}

  /// Returns whether the call has completed within `timeout`.
  bool wait_for(std::chrono::milliseconds timeout) const;
  bool is_ready() const { return wait_for({}); }

  /// Requests the end of a blocking call, such as BLPOP. `get` then throws a `server_error` with
  /// the code ABORTED, or returns the normal result if that arrived first, so no item is lost.
  void cancel() const;

protected:
  value take_result();

private:
  std::shared_ptr<detail::awaited_call> call_;
};

/// The result of an asynchronous call.
template <class Result>
class future : public future_base {
public:
  using conversion = Result (*)(value&&);

  future(future_base call, conversion convert) : future_base(std::move(call)), convert_(convert) {}
  future(future&&) noexcept = default;
  future& operator=(future&&) noexcept = default;

  /// Waits, and returns the result or throws the call's error. It can be called once.
  Result get() { return convert_(take_result()); }

private:
  conversion convert_;
};

} // namespace troupe::sdk
