#include "broker/protocol/resp_parser.hpp"
#include "store/base/output_buffer.hpp"
#include "support/property.hpp"
#include "support/test_client.hpp"

#include <array>

namespace troupe::protocol_test {

namespace {

using arg_list = std::vector<std::string>;

/// Parses a stream that arrives in pieces, as a connection does.
struct stream_reader {
  void receive(std::string_view bytes) {
    while (!bytes.empty() && !failed) {
      const std::span<char> free_space = input.prepare(parser.awaited());
      const std::size_t size = bytes.copy(free_space.data(), free_space.size());
      input.commit(size);
      bytes.remove_prefix(size);
      while (input.size() > 0 && take_request()) {
      }
      input.trim();
    }
  }

  bool take_request() {
    std::vector<std::string_view> args;
    auto size = parser.parse(input.bytes(), args);
    failed = !size;
    if (failed || size.value() == 0)
      return false;
    if (!args.empty())
      requests.emplace_back(args.begin(), args.end());
    input.consume(size.value());
    return true;
  }

  input_buffer input;
  resp_parser parser;
  std::vector<arg_list> requests;
  bool failed = false;
};

std::size_t generate_below(std::size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
}

/// Mostly short, and sometimes longer than a buffer's block.
std::string generate_bytes() {
  std::string bytes(generate_below(*rc::gen::element(3, 12, 120, 9000, 200'000)), '\0');
  std::size_t state = generate_below(1000);
  for (char& byte : bytes)
    byte = "\r\n$*-1a\0"[(state = state * 6364136223846793005 + 1) >> 61];
  return bytes;
}

std::string gather_output(const output_buffer& buffer) {
  std::array<std::string_view, 64> pieces;
  std::string joined;
  for (const std::string_view piece : std::span{pieces}.first(buffer.gather(pieces)))
    joined += piece;
  return joined;
}

} // namespace

TEST_CASE("a client that stalls after a burst keeps only a default-size block", "[protocol]") {
  input_buffer input;
  const std::size_t default_size = input.prepare({}).size();
  input.commit(default_size);
  input.consume(default_size - 10);
  REQUIRE(input.prepare({}).size() > default_size);
  input.commit(100);
  input.trim();
  CHECK(input.size() == 110);
  CHECK(input.block().capacity() == default_size);
}

TEST_CASE("only the first read after a large value is short", "[protocol]") {
  input_buffer input;
  const auto read_and_consume = [&] {
    const std::size_t free_space = input.prepare({}).size();
    input.commit(32);
    input.consume(32);
    input.trim();
    return free_space;
  };
  const std::size_t default_size = read_and_consume();
  while (input.size() < 200'000)
    input.commit(std::min(input.prepare({199'000, 200'000}).size(), 200'000 - input.size()));
  input.consume(200'000);
  input.trim();
  CHECK(read_and_consume() < default_size);
  CHECK(read_and_consume() == default_size);
}

TEST_CASE("requests may be split at any byte", "[protocol]") {
  const std::string_view stream = "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$12\r\n*1\r\n$2\r\nab\r\n\r\n"
                                  "*0\r\n*-1\r\n\r\n"
                                  "ECHO  \"a\\n\\x41 \" 'it\\'s' \"\"\r\n"
                                  "PING\n";
  const std::vector<arg_list> expected{
      {"SET", "", "*1\r\n$2\r\nab\r\n"}, {"ECHO", "a\nA ", "it's", ""}, {"PING"}};
  for (std::size_t first = 0; first <= stream.size(); ++first) {
    for (std::size_t second = first; second <= stream.size(); ++second) {
      stream_reader reader;
      reader.receive(stream.substr(0, first));
      reader.receive(stream.substr(first, second - first));
      reader.receive(stream.substr(second));
      REQUIRE(reader.requests == expected);
    }
  }
}

TEST_CASE("requests of any size round-trip under any fragmentation", "[protocol]") {
  check_property([] {
    std::vector<arg_list> sent(generate_below(6));
    std::string stream;
    for (arg_list& args : sent) {
      std::generate_n(std::back_inserter(args), 1 + generate_below(4), generate_bytes);
      stream += test_command{args}.encode();
    }
    stream_reader reader;
    for (std::size_t offset = 0, size = 0; offset < stream.size(); offset += size) {
      size = 1 + generate_below(*rc::gen::element(2, 50, 100'000));
      reader.receive(std::string_view{stream}.substr(offset, size));
    }
    RC_ASSERT(reader.requests == sent);
    RC_ASSERT(reader.input.block().capacity() == 0U);
  });
}

TEST_CASE("corrupt input parses the same whole and byte by byte", "[protocol]") {
  check_property(
      [] {
        std::string stream = test_command{"SET", "key", "0123456789"}.encode() + "GET 'a b'\r\n";
        stream += stream;
        for (std::size_t remaining = generate_below(4); remaining > 0; --remaining)
          stream[generate_below(stream.size())] =
              *rc::gen::elementOf(std::string{"\r\n$*-019\"\\ "});
        stream_reader whole;
        stream_reader slow;
        whole.receive(stream);
        for (const char& byte : stream)
          slow.receive({&byte, 1});
        RC_ASSERT(slow.requests == whole.requests);
        RC_ASSERT(slow.failed == whole.failed);
      },
      {.runs = 1000});
}

TEST_CASE("the input buffer grows with what arrives, not with what is declared", "[protocol]") {
  stream_reader reader;
  reader.receive("*2000000000\r\n$536870912\r\n");
  const std::string piece(10'000, 'x');
  while (reader.input.size() < 4'000'000) {
    REQUIRE(reader.input.block().capacity() <= 65'536 + 16 * reader.input.size());
    reader.receive(piece);
    REQUIRE_FALSE(reader.failed);
  }
}

TEST_CASE("a large value is read into the block that keeps it", "[protocol]") {
  const std::size_t size = GENERATE(65'536, 1 << 20, (2 << 20) + 1, 5'000'000);
  const std::string request = fmt::format("*1\r\n${}\r\n{}\r\n", size, std::string(size, 'v'));
  stream_reader reader;
  reader.receive(request);
  std::size_t copied = 0;
  for (std::string_view rest = request; !rest.empty();) {
    const char* before = reader.input.bytes().data();
    const std::span<char> free_space = reader.input.prepare(reader.parser.awaited());
    copied += reader.input.bytes().data() != before ? reader.input.size() : 0;
    reader.input.commit(rest.copy(free_space.data(), free_space.size()));
    rest.remove_prefix(std::min(free_space.size(), rest.size()));
    reader.take_request();
  }
  CHECK(reader.requests.size() == 2);
  CHECK(copied < size / 6);
}

TEST_CASE("the output buffer holds the same bytes as a string would", "[protocol]") {
  check_property([] {
    output_buffer buffer;
    std::string model;
    for (int step = 0; step < 20; ++step) {
      const std::string bytes = generate_bytes();
      const std::size_t part = generate_below(model.size() + 1);
      const std::size_t action = generate_below(5);
      if (action == 0) {
        buffer.truncate(part);
        model.resize(part);
      } else if (action == 1) {
        buffer.consume(part);
        model.erase(0, part);
      } else if (action == 2) {
        buffer.append(bytes);
        model += bytes;
      } else {
        const shared_bytes owner{bytes.size()};
        output_buffer other;
        other.append("<");
        other.append({owner.data(), put(owner.data(), bytes)}, owner);
        other.append(">");
        buffer.append(std::move(other));
        model += "<" + bytes + ">";
      }
      RC_ASSERT(buffer.size() == model.size());
      RC_ASSERT(gather_output(buffer) == model);
    }
  });
}

} // namespace troupe::protocol_test
