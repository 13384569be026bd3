#pragma once

#include "broker/failover/etcd_client.hpp"
#include "broker/failover/http_client.hpp"
#include <deque>

namespace troupe {

/// An `etcd_client` that uses etcd's JSON gateway. One coroutine sends the calls sequentially.
class etcd_gateway final : public etcd_client {
public:
  static std::expected<std::unique_ptr<etcd_client>, error>
  make(event_loop& loop, const clock& time, const replication_options& settings);
  etcd_gateway(event_loop& loop, const clock& time, const replication_options& settings,
               http_client::tls_provider get_tls);

  void read_all(std::string_view prefix, callback<std::vector<etcd_entry>> on_complete) override;
  void compare_and_swap(const etcd_entry& entry, callback<swap_result> on_complete) override;
  void put(std::string_view key, std::string_view value, std::int64_t lease,
           callback<void> on_complete) override;
  void remove(std::string_view key, callback<void> on_complete) override;
  void grant_lease(std::chrono::seconds lifetime, callback<std::int64_t> on_complete) override;
  void renew_lease(std::int64_t lease, callback<bool> on_complete) override;

private:
  struct queued_call {
    http_client::request request;
    std::move_only_function<void(http_client::result)> on_response;
  };

  template <class Result, class Decode>
  void call(std::string_view method, std::string body, Decode decode, callback<Result> on_complete);
  /// Runs until `calls_` is empty.
  awaitable<void> process_calls();
  /// Logs in first if there is no token.
  awaitable<http_client::result> post_authenticated(http_client::request request);

  coroutine_scope scope_;
  http_client http_;
  const std::string user_;
  const std::string password_;
  std::deque<queued_call> calls_;
  bool is_processing_ = false;
  /// Unset before the login. Empty if authentication is disabled in etcd.
  std::optional<std::string> token_;
};

} // namespace troupe
