#pragma once

#include "simulation/simulated_group.hpp"

#include <deque>

namespace troupe {

/// Sends one call at a time. A call that has timed out may still take effect, even after its server
/// has crashed.
class simulated_etcd_client final : public etcd_client {
public:
  simulated_etcd_client(simulated_group& group, simulated_host& host)
      : group_(group), host_(host) {}

  void read_all(std::string_view prefix, callback<std::vector<etcd_entry>> on_complete) override {
    enqueue(std::move(on_complete),
            [prefix = std::string{prefix}](simulated_etcd& etcd) { return etcd.read_all(prefix); });
  }
  void compare_and_swap(const etcd_entry& entry, callback<swap_result> on_complete) override {
    enqueue(std::move(on_complete),
            [entry](simulated_etcd& etcd) { return etcd.compare_and_swap(entry); });
  }
  void put(std::string_view key, std::string_view value, std::int64_t lease,
           callback<void> on_complete) override {
    enqueue(std::move(on_complete),
            [key = std::string{key}, value = std::string{value}, lease](simulated_etcd& etcd) {
              return etcd.put(key, value, lease);
            });
  }
  void remove(std::string_view key, callback<void> on_complete) override {
    enqueue(std::move(on_complete), [key = std::string{key}](simulated_etcd& etcd) {
      etcd.remove(key);
      return std::expected<void, error>{};
    });
  }
  void grant_lease(std::chrono::seconds lifetime, callback<std::int64_t> on_complete) override {
    enqueue(std::move(on_complete),
            [=](simulated_etcd& etcd) { return etcd.grant_lease(lifetime); });
  }
  void renew_lease(std::int64_t lease, callback<bool> on_complete) override {
    enqueue(std::move(on_complete), [=](simulated_etcd& etcd) { return etcd.renew_lease(lease); });
  }

private:
  static constexpr simulated_time timeout = std::chrono::seconds{1};

  template <class Result, class Operation>
  void enqueue(callback<Result> on_complete, const Operation& operation) {
    calls_.emplace_back([this, on_complete = std::move(on_complete), operation]() mutable {
      const auto result =
          std::make_shared<std::expected<Result, error>>(error{"etcd request timed out"});
      simulation_context& context = group_.context;
      const simulated_time latency = context.draw_latency(3 * timeout);
      const bool is_delivered = is_reachable(group_, host_.index);
      context.schedule(latency, [=, &group = group_, index = host_.index] {
        if (is_delivered && is_reachable(group, index))
          *result = operation(group.etcd);
      });
      const simulated_time round_trip = latency + context.draw_latency(timeout / 2);
      host_.schedule(is_delivered ? std::min(round_trip, timeout) : timeout,
                     [this, result, on_complete = std::move(on_complete)]() mutable {
                       calls_.pop_front();
                       if (!calls_.empty())
                         calls_.front()();
                       on_complete(std::move(*result));
                     });
    });
    if (calls_.size() == 1)
      calls_.front()();
  }

  static bool is_reachable(const simulated_group& group, std::size_t index) {
    return !group.etcd.is_down && group.network.is_reachable(index, simulated_network::etcd_index);
  }

  simulated_group& group_;
  simulated_host& host_;
  std::deque<task> calls_;
};

} // namespace troupe
