#pragma once

#include "support/server_process.hpp"

#include <deque>

namespace troupe {

/// Returns the next reply, or "closed" if the connection was closed.
std::string read_reply_or_closed(test_client& client);
std::string make_loopback_url(std::string_view scheme = "http");

/// An etcd process on free loopback ports. It runs the binary that `./dev test all` fetches, unless
/// TROUPE_TEST_ETCD names another.
class etcd_process {
public:
  /// Starts a single-member cluster. If `certificates` names a directory with ca.crt, etcd.crt and
  /// etcd.key, it requires TLS and a client certificate.
  explicit etcd_process(std::filesystem::path certificates = {});
  /// Starts member `index` of a cluster. It serves once a quorum runs; see `wait_until_ready`.
  etcd_process(std::vector<std::string> peer_urls, std::size_t index);

  /// Returns once etcd serves requests.
  void start();
  void wait_until_ready();
  void kill() { process_.reset(); }
  void send_signal(int number) { process_->signal(number); }
  const std::string& url() const { return url_; }
  std::filesystem::path get_data_directory() const { return temporary_directory_.path() / "etcd"; }
  /// Runs etcdctl, and returns its output. Throws if it fails.
  std::string run_etcdctl(const std::vector<std::string>& args) const;

private:
  void launch();

  const std::filesystem::path certificates_;
  const std::string url_;
  const std::vector<std::string> peer_urls_;
  const std::size_t index_ = 0;
  temporary_directory temporary_directory_;
  std::optional<child_process> process_;
};

/// A server process in a replica group. It keeps its port and data directory across restarts.
class member_process {
public:
  explicit member_process(std::vector<std::string> flags);

  void start();
  void kill() { process.reset(); }
  void set_paused(bool paused);
  test_client connect() const { return test_client{port}; }
  /// Returns `field` of INFO, or an empty string if the server does not reply.
  std::string info(std::string_view field) const;

  const std::uint16_t port = find_free_port();
  temporary_directory data_directory;
  std::optional<server_process> process;

private:
  std::vector<std::string> flags_;
  bool is_paused_ = false;
};

/// The servers of one shard, all in sync. The shard is named "main" unless `flags` has --shard.
class process_group {
public:
  process_group(const std::string& etcd_urls, std::size_t size,
                std::vector<std::string> flags = {});
  /// Prints the servers' output if the test is failing.
  ~process_group();

  /// Waits for a member that is serving as the leader.
  member_process& wait_for_leader();
  /// Returns the replica at `index`, counting in member order and skipping the leader.
  member_process& get_replica(std::size_t index = 0);
  void wait_until_in_sync(std::size_t count);

  std::deque<member_process> members;
};

} // namespace troupe
