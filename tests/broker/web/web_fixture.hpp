#pragma once

#include "support/script.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <fmt/format.h>

#include <map>

namespace troupe {

using namespace std::chrono_literals;

struct web_response {
  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

/// The body of a streamed response is left unread.
inline web_response read_response(test_connection& connection) {
  web_response reply{std::stoi(connection.read_line().substr(std::size("HTTP/1.1")))};
  for (std::string line; !(line = connection.read_line()).empty();)
    reply.headers[line.substr(0, line.find(':'))] = line.substr(line.find(':') + 2);
  if (reply.headers.contains("Content-Length"))
    reply.body = connection.read_raw(std::stoul(reply.headers["Content-Length"]));
  return reply;
}

/// Each line of `headers` ends in CR LF.
inline std::string make_post_request(std::string_view path, std::string_view body,
                                     std::string_view headers = {}, int db = 0) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nTroupe-Database: {}\r\n{}"
                     "Content-Length: {}\r\n\r\n{}",
                     path, db, headers, body.size(), body);
}

/// A server with an HTTP port.
struct web_fixture {
  explicit web_fixture(test_server::setting first = {"loglevel", "warning"},
                       test_server::setting second = {"loglevel", "warning"},
                       std::shared_ptr<disk> data_disk = nullptr)
      : server{{{"http-port", "auto"}, first, second}, std::move(data_disk)} {}

  test_connection connect() const { return test_connection{port}; }

  web_response send(std::string_view request) const {
    test_connection connection = connect();
    connection.send_raw(request);
    return read_response(connection);
  }
  web_response get(std::string_view path, std::string_view headers = {},
                   std::string_view host = "localhost") const {
    return send(fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", path, host, headers));
  }
  web_response run_commands(std::string_view commands, std::string_view headers = {},
                            int db = 0) const {
    return send(make_post_request("/api/commands", commands, headers, db));
  }

  test_server server;
  test_client client = server.connect();
  std::uint16_t port = client.call("CONFIG GET http-port").at("http-port").integer();
};

/// Basic credentials for ada:secret.
constexpr std::string_view ada_authorization = "Authorization: Basic YWRhOnNlY3JldA==\r\n";

} // namespace troupe
