#include "broker/net/tls_transport.hpp"
#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/native_client.hpp"
#include "support/test_files.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <fmt/format.h>
#include <openssl/ssl.h>

#include <csignal>

#include <sys/socket.h>

namespace troupe::tls_test {
namespace {

/// Two certificate authorities, and certificates signed by each.
struct certificates : test_files {
  certificates() {
    make_certificate("ca", "");
    make_certificate("other-ca", "");
    for (const char* name : {"server", "renewed", "client"})
      make_certificate(name, "ca");
    make_certificate("untrusted", "other-ca");
    run_openssl(
        fmt::format("pkey -in {0}/server.key -aes128 -passout pass:phrase -out {0}/locked.key",
                    directory.path().string()));
  }

  static void run_openssl(const std::string& arguments) {
    child_process tool{test_command("openssl " + arguments).args};
    if (tool.wait() != 0)
      throw std::runtime_error(tool.output());
  }

  void make_certificate(std::string_view name, std::string_view issuer) const {
    run_openssl(
        fmt::format("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={0} "
                    "-keyout {1}.key -out {1}.crt",
                    name, path(name)) +
        (issuer.empty() ? "" : fmt::format(" -CA {0}.crt -CAkey {0}.key", path(issuer))));
  }
};

std::string get_certificate_path(std::string_view name) {
  static const certificates generated;
  return generated.path(name);
}

class tls_client {
public:
  /// `identity` names its certificate, if it has one.
  tls_client(const std::string& port, const std::string& identity,
             const std::string& protocols = "") {
    std::signal(SIGPIPE, SIG_IGN);
    tls_options settings{.tls_ca_file = get_certificate_path("ca.crt"), .tls_protocols = protocols};
    if (!identity.empty()) {
      settings.tls_client_cert_file = get_certificate_path(identity + ".crt");
      settings.tls_client_key_file = get_certificate_path(identity + ".key");
    }
    session_.reset(SSL_new(make_client_tls(settings).value().get()));
    BIO* socket = BIO_new_connect(("127.0.0.1:" + port).c_str());
    SSL_set_bio(session_.get(), socket, socket);
    REQUIRE(BIO_do_connect(socket) == 1);
    const timeval timeout{.tv_sec = test_timeout.count()};
    setsockopt(SSL_get_fd(session_.get()), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    SSL_connect(session_.get());
  }

  /// Returns fewer than `size` bytes if the connection closes.
  std::string exchange(std::string_view request, std::size_t size) {
    SSL_write(session_.get(), request.data(), static_cast<int>(request.size()));
    std::string reply(size, '\0');
    std::size_t total = 0;
    for (std::size_t count = 0;
         total < size && SSL_read_ex(session_.get(), &reply[total], size - total, &count) == 1;)
      total += count;
    return reply.substr(0, total);
  }
  bool can_ping() { return exchange("PING\r\n", 7) == "+PONG\r\n"; }
  bool received_close_notify() const {
    return (SSL_get_shutdown(session_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
  }

  std::string get_server_name() const {
    std::array<char, 64> name{};
    return X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(session_.get())),
                             name.data(), name.size());
  }
  std::string get_cipher() const { return SSL_get_cipher_name(session_.get()); }

private:
  std::unique_ptr<SSL, decltype(&SSL_free)> session_{nullptr, SSL_free};
};

struct tls_fixture {
  tls_fixture() {
    REQUIRE(admin({"CONFIG", "SET", "tls-port", port, "tls-cert-file",
                   get_certificate_path("server.crt"), "tls-key-file",
                   get_certificate_path("server.key"), "tls-ca-cert-file",
                   get_certificate_path("ca.crt")}) == "OK");
  }

  test_server server;
  test_client admin = server.connect();
  std::string port = std::to_string(find_free_port());
};

TEST_CASE_METHOD(tls_fixture, "pipelines and large values pass through TLS intact", "[tls]") {
  tls_client client{port, "client", GENERATE("TLSv1.2", "TLSv1.3")};
  std::string requests;
  std::string replies;
  for (const std::size_t size : {1, 16'370, 16'384, 5'000, 70'000, 3, 6'000'000, 2}) {
    std::string value(size, '\0');
    std::ranges::generate(value,
                          [byte = size]() mutable { return static_cast<char>(++byte % 251); });
    requests += test_command{"SET", "k", value}.encode() + "GET k\r\n";
    replies += fmt::format("+OK\r\n${}\r\n{}\r\n", size, value);
  }
  for (int count = 1; count <= 5000; ++count) {
    requests += "INCR n\r\n";
    replies += fmt::format(":{}\r\n", count);
  }
  const bool intact = client.exchange(requests, replies.size()) == replies;
  CHECK(intact);
  CHECK(client.exchange("QUIT\r\n", 100) == "+OK\r\n");
  CHECK(client.received_close_notify());
}

TEST_CASE_METHOD(tls_fixture, "the native protocol and redis-cli work over TLS", "[tls]") {
  CHECK(tls_client{port, "client"}.exchange(msgpack_encoding::request(0x01020304, "PING", {}),
                                            13) == "\x94\x01\xce\x01\x02\x03\x04\xc0\xa4PONG");
  child_process tool{{"redis-cli", "--tls", "-p", port, "--cacert", get_certificate_path("ca.crt"),
                      "--cert", get_certificate_path("client.crt"), "--key",
                      get_certificate_path("client.key"), "ECHO", "hello"}};
  CHECK(tool.wait() == 0);
  CHECK(tool.output() == "hello\n");
}

TEST_CASE_METHOD(tls_fixture, "tls-auth-clients controls which client certificates are accepted",
                 "[tls]") {
  const auto list_accepted_identities = [&] {
    std::string names;
    for (const char* name : {"client", "untrusted", ""})
      names += tls_client{port, name}.can_ping() ? fmt::format("[{}]", name) : "";
    return names;
  };
  CHECK(list_accepted_identities() == "[client]");
  CHECK(admin("CONFIG SET tls-auth-clients optional") == "OK");
  CHECK(list_accepted_identities() == "[client][]");
  CHECK(admin("CONFIG SET tls-auth-clients no") == "OK");
  CHECK(list_accepted_identities() == "[client][untrusted][]");
}

TEST_CASE_METHOD(tls_fixture, "only the configured protocols and ciphers are negotiated", "[tls]") {
  CHECK(admin("CONFIG SET tls-protocols TLSv1.3 tls-ciphersuites TLS_AES_128_GCM_SHA256") == "OK");
  CHECK_FALSE(tls_client{port, "client", "TLSv1.2"}.can_ping());
  CHECK(tls_client{port, "client"}.get_cipher() == "TLS_AES_128_GCM_SHA256");
  CHECK(admin("CONFIG SET tls-protocols TLSv1.2 tls-ciphers ECDHE-ECDSA-AES128-SHA256") == "OK");
  CHECK(tls_client{port, "client"}.get_cipher() == "ECDHE-ECDSA-AES128-SHA256");
  CHECK_THAT(admin("CONFIG SET tls-protocols TLSv1.1"), contains("only TLSv1.2 and TLSv1.3"));
  CHECK_THAT(admin("CONFIG SET tls-ciphers nonsense"), contains("cannot use tls-ciphers"));
}

TEST_CASE_METHOD(tls_fixture, "certificates are renewed while connections stay open", "[tls]") {
  tls_client existing_client{port, "client"};
  CHECK(admin.call({"CONFIG", "SET", "tls-cert-file", get_certificate_path("renewed.crt")})
            .is_error());
  CHECK_THAT(admin({"CONFIG", "SET", "tls-key-file", get_certificate_path("locked.key"),
                    "tls-key-file-pass", "wrong"}),
             contains("cannot use tls-key-file") && !contains("wrong"));
  CHECK(admin({"CONFIG", "SET", "tls-key-file", get_certificate_path("locked.key"),
               "tls-key-file-pass", "phrase"}) == "OK");
  CHECK(tls_client{port, "client"}.get_server_name() == "/CN=server");
  CHECK(admin({"CONFIG", "SET", "tls-cert-file", get_certificate_path("renewed.crt"),
               "tls-key-file", get_certificate_path("renewed.key")}) == "OK");
  CHECK(tls_client{port, "client"}.get_server_name() == "/CN=renewed");
  CHECK(existing_client.can_ping());
}

TEST_CASE_METHOD(tls_fixture, "a connection that does not finish its handshake is closed",
                 "[tls]") {
  const auto number = static_cast<std::uint16_t>(std::stoi(port));
  test_client stalled{number};
  stalled.send_raw("\x16\x03\x01");
  tls_client good{port, "client"};
  CHECK(good.can_ping());
  test_client plain{number};
  plain.send("SET k v");
  CHECK_THAT(plain.read_until_closed(), !contains("OK"));
  server.advance(tls_transport::handshake_timeout);
  CHECK(stalled.was_closed());
  CHECK(good.exchange("EXISTS k\r\n", 4) == ":0\r\n");
}

TEST_CASE("a replica checks the name in its leader's certificate", "[tls]") {
  const std::string port = std::to_string(find_free_port());
  const test_server leader{{"tls-port", port},
                           {"tls-cert-file", get_certificate_path("server.crt")},
                           {"tls-key-file", get_certificate_path("server.key")},
                           {"tls-ca-cert-file", get_certificate_path("ca.crt")}};
  const auto [names, expected] =
      GENERATE(table<std::string, std::string>({{"", "IP address mismatch"},
                                                {"other", "hostname mismatch"},
                                                {"other server", "status:up"}}));
  const test_server replica{{"replicaof", "127.0.0.1 " + port},
                            {"tls-replication", "yes"},
                            {"tls-expected-peer-name", names},
                            {"tls-cert-file", get_certificate_path("client.crt")},
                            {"tls-key-file", get_certificate_path("client.key")},
                            {"tls-ca-cert-file", get_certificate_path("ca.crt")}};
  std::string state;
  wait_until("the handshake", [&] {
    state = replica.connect().call("INFO replication").text;
    return state.contains("status:up") || state.contains("TLS failed");
  });
  CHECK_THAT(state, contains(expected));
}

TEST_CASE("with a TLS port, port 0 means no plain port", "[tls]") {
  const std::string port = std::to_string(find_free_port());
  const auto start = [&](const std::string& certificate, const std::string& authority) {
    return test_server{{"tls-port", port},
                       {"tls-cert-file", certificate},
                       {"tls-key-file", get_certificate_path("server.key")},
                       {"tls-ca-cert-file", authority}};
  };
  CHECK_THROWS_WITH(start(get_certificate_path("missing.crt"), get_certificate_path("ca.crt")),
                    contains("tls-cert-file") && contains("No such file"));
  CHECK_THROWS_WITH(start(get_certificate_path("server.crt"), ""), contains("tls-auth-clients no"));
  const test_server server =
      start(get_certificate_path("server.crt"), get_certificate_path("ca.crt"));
  CHECK(server.port() == 0);
  tls_client client{port, "client"};
  CHECK(client.exchange("CONFIG SET tls-port 0\r\n", 4) == "-ERR");
  CHECK(tls_client{port, "client"}.can_ping());
}

} // namespace
} // namespace troupe::tls_test
