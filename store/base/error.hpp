#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// The prefix of an error reply, which clients match on. Append only.
enum class errc : std::uint8_t {
  generic,
  wrong_type,
  no_auth,
  wrong_pass,
  no_proto,
  exec_abort,
  denied,
  unblocked,
  crashed,
  suspended,
  disk_full,
  loading,
  stale,
  no_job,
  cancelled,
  queue_full,
  no_group,
  busy_group,
  no_script,
  busy,
  not_busy,
  unkillable,
  /// Raised by a script. The message starts with the script's own prefix.
  scripted,
  out_of_memory,
  aborted,
  invalid_object,
  no_permission,
  busy_key,
  read_only,
  master_down,
  cluster_down,
  moved,
  cross_slot,
  no_quorum,
};

std::string_view get_error_prefix(errc code);

/// An error caused by a client or the environment. One pointer wide, so success is cheap.
class [[nodiscard]] error {
public:
  [[gnu::cold]] error(errc code, std::string_view message);
  [[gnu::cold]] explicit error(std::string_view message);
  /// Wraps the error `cause`, as EXECABORT does.
  [[gnu::cold]] error(errc code, std::string_view message, const error& cause);
  [[gnu::cold]] error(const error& other);
  error(error&&) noexcept = default;
  error& operator=(const error& other) { return *this = error{other}; }
  error& operator=(error&&) noexcept = default;
  ~error() = default;

  errc code() const { return details_->code; }
  /// The code of the wrapped error, or `code()` if there is none.
  errc cause_code() const { return details_->cause; }
  const std::string& message() const { return details_->message; }
  /// The prefix and the message, as sent to a client.
  std::string text() const;

  /// Lets a function that returns `std::expected` return an error directly.
  template <class T>
  operator std::expected<T, error>() && {
    return std::unexpected{std::move(*this)};
  }

private:
  struct details {
    errc code;
    errc cause;
    std::string message;
  };
  struct details_deleter {
    [[gnu::cold]] void operator()(details* pointer) const noexcept;
  };

  std::unique_ptr<details, details_deleter> details_;
};

/// A generic error with a formatted message.
template <class... Arguments>
[[gnu::cold]] error make_error(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return error{fmt::format(text, std::forward<Arguments>(arguments)...)};
}

} // namespace troupe

/// Yields the value of a `std::expected`, or returns its error from the calling function.
#define TRY(...)                                                                                   \
  ({                                                                                               \
    auto try_result = (__VA_ARGS__);                                                               \
    if (!try_result) [[unlikely]]                                                                  \
      return std::move(try_result).error();                                                        \
    *std::move(try_result);                                                                        \
  })
