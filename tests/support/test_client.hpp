#pragma once

#include "support/test_connection.hpp"
#include "support/test_reply.hpp"

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe {

/// A command's name and arguments: a line that is split on spaces, or a list of any bytes.
struct test_command {
  test_command(std::string_view line);
  test_command(const std::string& line) : test_command(std::string_view{line}) {}
  test_command(const char* line) : test_command(std::string_view{line}) {}
  test_command(std::vector<std::string> list) : args{std::move(list)} {}
  test_command(std::initializer_list<std::string_view> list) : args(list.begin(), list.end()) {}

  /// The command as a RESP frame.
  std::string encode() const;

  std::vector<std::string> args;
};

/// A RESP client. `test_reply::str` describes the text format of replies.
///
///   CHECK(client("LRANGE k 0 -1") == R"(["a", "b"])");
///   CHECK(client({"SET", "k", "two words"}) == "OK");
class test_client : public test_connection {
public:
  using test_connection::test_connection;

  /// Sends a command and reads one reply, as text.
  std::string operator()(const test_command& command) { return call(command).str(); }

  /// Sends a command and returns its parsed reply.
  test_reply call(const test_command& command);

  /// Sends a command without waiting: for pipelines, and for commands that block.
  void send(const test_command& command) const { send_raw(command.encode()); }

  /// The next reply or pushed message, as text.
  std::string read() { return read_reply(*this).str(); }

  /// One field of INFO. Throws if there is none of that name.
  std::string get_info(std::string_view field);
};

} // namespace troupe
