// Tests of a replica group's use of etcd. They run only with the [etcd] tag.

#include "cluster/process_group.hpp"
#include "support/script.hpp"

#include <fmt/format.h>

#include <csignal>
#include <sstream>

namespace troupe::etcd_test {
namespace {

/// Writes etcd.key, and a self-signed certificate as etcd.crt and ca.crt.
void create_certificate(const std::filesystem::path& directory) {
  REQUIRE(child_process({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                         "ec_paramgen_curve:P-256", "-nodes", "-subj", "/O=test", "-addext",
                         "subjectAltName=IP:127.0.0.1", "-keyout", directory / "etcd.key", "-out",
                         directory / "etcd.crt"})
              .wait() == 0);
  std::filesystem::copy(directory / "etcd.crt", directory / "ca.crt",
                        std::filesystem::copy_options::overwrite_existing);
}

TEST_CASE("a group fails over while any one of etcd's three members hangs", "[.][etcd]") {
  const std::vector peer_urls{make_loopback_url(), make_loopback_url(), make_loopback_url()};
  std::deque<etcd_process> etcd;
  std::vector<std::string> urls;
  while (etcd.size() < peer_urls.size())
    urls.push_back(etcd.emplace_back(peer_urls, urls.size()).url());
  for (etcd_process& member : etcd)
    member.wait_until_ready();
  process_group group{fmt::format("{}", fmt::join(urls, ",")), 3};

  // The nodes use endpoint 0, and then endpoint 1.
  for (const std::size_t hung_index : {0, 1}) {
    CHECK(group.wait_for_leader().connect()("INCR n") == std::to_string(hung_index + 1));
    member_process& old_leader = group.wait_for_leader();
    etcd[hung_index].send_signal(SIGSTOP);
    old_leader.kill();
    CHECK(group.wait_for_leader().connect()("GET n") == fmt::format(R"("{}")", hung_index + 1));
    old_leader.start();
    group.wait_until_in_sync(3);
    etcd[hung_index].send_signal(SIGCONT);
  }
}

TEST_CASE("a group whose state etcd has lost waits for an operator, and keeps its data",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 2};
  member_process& old_leader = group.wait_for_leader();
  CHECK(old_leader.connect()("SET k 1") == "OK");
  etcd.run_etcdctl({"del", "/troupe/shards/main/state"});
  wait_until("the group to stop", [&] { return old_leader.info("group_status") == "down"; });
  CHECK_THAT(old_leader.connect()("GET k"), starts_with("-MASTERDOWN"));
  CHECK(old_leader.connect()("FAILOVER TAKEOVER") == "OK");
  CHECK(group.wait_for_leader().connect()("GET k") == R"("1")");
}

TEST_CASE("an etcd that is restored from a backup elects no stale node", "[.][etcd]") {
  namespace fs = std::filesystem;
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  member_process& leader = group.wait_for_leader();
  member_process& current = group.get_replica(0);
  member_process& stale = group.get_replica(1);
  const temporary_directory backup;
  current.kill();
  group.wait_until_in_sync(2);
  etcd.kill();
  fs::copy(etcd.get_data_directory(), backup.path(), fs::copy_options::recursive);
  etcd.start();
  current.start();
  group.wait_until_in_sync(3);
  stale.kill();
  REQUIRE(leader.connect()("SET committed 1") == "OK");

  leader.kill();
  etcd.kill();
  fs::remove_all(etcd.get_data_directory());
  fs::copy(backup.path(), etcd.get_data_directory(), fs::copy_options::recursive);
  etcd.start();
  stale.start();
  wait_until("the stale node to detect the restore",
             [&] { return stale.process->output().contains("Send FAILOVER TAKEOVER"); });
  CHECK(stale.info("role") == "slave");
  wait_until("the takeover", [&] { return current.connect()("FAILOVER TAKEOVER") == "OK"; });
  CHECK(group.wait_for_leader().connect()("GET committed") == R"("1")");
}

TEST_CASE("a group keeps its leader while etcd has no space", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 2};
  const member_process& leader = group.wait_for_leader();
  CHECK_THROWS_WITH(
      [&] {
        for (int count = 0; count < 200; ++count)
          etcd.run_etcdctl({"put", "/other", std::string(120'000, 'x')});
      }(),
      contains("space exceeded"));
  auto client = leader.connect();
  CHECK_THAT(client("FAILOVER"), contains("does not accept writes"));
  CHECK(client("INCR n") == "1");
  CHECK(client.get_info("group_etcd_status") == "read-only");
  CHECK(client.call("CLUSTER STATUS").at("state").text == "degraded");
}

TEST_CASE("a group skips a rejecting endpoint, and authenticates only if etcd requires it",
          "[.][etcd]") {
  etcd_process etcd;
  const std::string http_port = std::to_string(find_free_port());
  const server_process rejecting_endpoint{{"--http-port", http_port}};
  process_group group{fmt::format("http://127.0.0.1:{},{}", http_port, etcd.url()),
                      2,
                      {"--etcd-user", "troupe", "--etcd-password", "passw0rd"}};
  CHECK(group.wait_for_leader().connect()("SET k 1") == "OK");
}

TEST_CASE("a renewed certificate for etcd is loaded without a restart", "[.][etcd]") {
  const temporary_directory certificate_directory;
  create_certificate(certificate_directory.path());
  etcd_process etcd{certificate_directory.path()};
  process_group group{etcd.url(),
                      2,
                      {"--etcd-ca-cert-file", certificate_directory.path() / "ca.crt",
                       "--etcd-cert-file", certificate_directory.path() / "etcd.crt",
                       "--etcd-key-file", certificate_directory.path() / "etcd.key"}};
  etcd.kill();
  create_certificate(certificate_directory.path());
  etcd.start();
  wait_until("a leadership transfer",
             [&] { return group.wait_for_leader().connect()("FAILOVER") == "OK"; });
}

TEST_CASE("a group survives an etcd outage and the revocation of its leases", "[.][etcd]") {
  etcd_process etcd;
  process_group group{make_loopback_url() + "," + etcd.url(), 3};
  member_process& leader = group.wait_for_leader();
  auto client = leader.connect();
  std::istringstream leases{etcd.run_etcdctl({"lease", "list"})};
  std::string lease_id;
  std::getline(leases, lease_id);
  while (leases >> lease_id)
    etcd.run_etcdctl({"lease", "revoke", lease_id});
  CHECK(client("INCR n") == "1");
  wait_until("all members to register again", [&] {
    return std::ranges::count(etcd.run_etcdctl({"get", "--prefix", "/troupe/shards/main/members/"}),
                              '{') == 3;
  });

  etcd.kill();
  wait_until("group_etcd_status to be down",
             [&] { return leader.info("group_etcd_status") == "down"; });
  CHECK(client("INCR n") == "2");
  CHECK_THAT(client("FAILOVER"), contains("needs etcd"));
  group.get_replica().kill();
  client.send("INCR n");
  CHECK(read_reply_or_closed(client) != "3");
  etcd.start();
  group.wait_until_in_sync(2);
  CHECK(group.wait_for_leader().connect()("SET n 0") == "OK");
}

TEST_CASE("a group works with TLS and a password, for etcd and between its members", "[.][etcd]") {
  const temporary_directory certificate_directory;
  const std::string certificate = certificate_directory.path() / "etcd.crt";
  const std::string key = certificate_directory.path() / "etcd.key";
  create_certificate(certificate_directory.path());
  etcd_process etcd{certificate_directory.path()};
  etcd.run_etcdctl({"user", "add", "root:other"});
  etcd.run_etcdctl({"user", "grant-role", "root", "root"});
  etcd.run_etcdctl({"user", "add", "troupe:passw0rd"});
  etcd.run_etcdctl({"role", "add", "troupe"});
  etcd.run_etcdctl({"role", "grant-permission", "--prefix", "troupe", "readwrite", "/troupe/"});
  etcd.run_etcdctl({"user", "grant-role", "troupe", "troupe"});
  etcd.run_etcdctl({"auth", "enable"});
  const auto make_flags = [&](const std::string& url, const std::string& password) {
    const std::string line =
        fmt::format("--etcd {0} --shard main --etcd-user troupe --etcd-password {1} "
                    "--etcd-ca-cert-file {2} --etcd-cert-file {2} --etcd-key-file {3} "
                    "--tls-ca-cert-file {2} --tls-cert-file {2} --tls-key-file {3} "
                    "--tls-port {4} --tls-replication yes --requirepass secret",
                    url, password, certificate, key, find_free_port());
    return test_command(line).args;
  };
  const auto wait_for_output = [](const member_process& member, const std::string& text) {
    wait_until(text, [&] { return member.process->output().contains(text); });
  };
  wait_for_output(member_process{make_flags(etcd.url(), "wrong")}, "authentication failed");
  const std::string port = etcd.url().substr(etcd.url().rfind(':'));
  wait_for_output(member_process{make_flags("https://localhost" + port, "passw0rd")}, "TLS failed");

  member_process first{make_flags(etcd.url(), "passw0rd")};
  member_process second{make_flags(etcd.url(), "passw0rd")};
  wait_for_output(first, "2 nodes are in sync");
  etcd.kill(); // Invalidates the authentication tokens.
  etcd.start();
  const std::string large_value(3 << 20, 'x');
  wait_until("a leadership transfer", [&] {
    return std::ranges::any_of(std::array{&first, &second}, [&](const member_process* member) {
      auto client = member->connect();
      client("AUTH secret");
      return client({"SET", "k", large_value}) == "OK" && client("FAILOVER") == "OK";
    });
  });
}

} // namespace
} // namespace troupe::etcd_test
