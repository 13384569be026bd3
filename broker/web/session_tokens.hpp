#pragma once

#include "broker/web/command_link.hpp"
#include "store/base/clock.hpp"

#include <deque>

namespace troupe {

/// Resolves a request's credentials. A browser keeps only a token; the credentials stay here, and
/// the server verifies them again on every request.
class session_tokens {
public:
  /// At the limit, a new token evicts the oldest.
  static constexpr std::size_t max_tokens = 1024;
  static constexpr std::chrono::hours token_lifetime{12};

  explicit session_tokens(const clock& time) : clock_(time) {}

  /// From Basic credentials or a Bearer token; empty if there is no Authorization header.
  std::expected<std::optional<credentials>, error> get_credentials(const http_request& request);
  std::string issue_token(credentials user);
  /// Revokes the request's token, if it has one.
  void revoke_token(const http_request& request);

private:
  struct session_token {
    std::string token;
    credentials user;
    instant expires_at;
  };

  std::deque<session_token>::iterator find_token(const http_request& request);

  const clock& clock_;
  std::deque<session_token> tokens_; // Oldest first.
};

} // namespace troupe
