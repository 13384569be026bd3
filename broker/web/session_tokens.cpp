#include "broker/web/session_tokens.hpp"

#include "store/base/bytes.hpp"
#include "store/base/expect.hpp"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

namespace troupe {

namespace {

/// Returns the Authorization header's value if it uses `scheme`, which is in upper case.
std::optional<std::string> get_authorization(const http_request& request, std::string_view scheme) {
  const std::string_view value = request.get_header("authorization");
  const std::size_t space = value.find(' ');
  if (space == std::string_view::npos || !equals_ignore_case(value.substr(0, space), scheme))
    return std::nullopt;
  return std::string{value.substr(value.rfind(' ') + 1)};
}

} // namespace

std::expected<std::optional<credentials>, error>
session_tokens::get_credentials(const http_request& request) {
  if (request.get_header("authorization").empty())
    return std::optional<credentials>{};
  if (const auto encoded = get_authorization(request, "BASIC")) {
    std::string decoded;
    const std::size_t colon =
        absl::Base64Unescape(*encoded, &decoded) ? decoded.find(':') : std::string::npos;
    if (colon == std::string::npos)
      return error{"Basic credentials must be user:password in base64"};
    return std::optional{
        credentials{colon > 0 ? decoded.substr(0, colon) : "default", decoded.substr(colon + 1)}};
  }
  if (const auto found = find_token(request); found != tokens_.end())
    return std::optional{found->user};
  return error{"the Bearer token is unknown or expired: sign in again, or use Basic credentials"};
}

std::string session_tokens::issue_token(credentials user) {
  std::string secret(24, '\0');
  expect(RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()), std::ssize(secret)) == 1,
         "the system has randomness");
  if (tokens_.size() == max_tokens)
    tokens_.pop_front();
  tokens_.push_back(
      {absl::BytesToHexString(secret), std::move(user), clock_.now() + token_lifetime});
  return tokens_.back().token;
}

void session_tokens::revoke_token(const http_request& request) {
  if (const auto found = find_token(request); found != tokens_.end())
    tokens_.erase(found);
}

std::deque<session_tokens::session_token>::iterator
session_tokens::find_token(const http_request& request) {
  while (!tokens_.empty() && tokens_.front().expires_at <= clock_.now())
    tokens_.pop_front();
  const std::string token = get_authorization(request, "BEARER").value_or("");
  return std::ranges::find_if(tokens_, [&](const session_token& stored) {
    return stored.token.size() == token.size() &&
           CRYPTO_memcmp(stored.token.data(), token.data(), token.size()) == 0;
  });
}

} // namespace troupe
