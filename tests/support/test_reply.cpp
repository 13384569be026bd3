#include "support/test_reply.hpp"

#include "support/test_connection.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace troupe {
namespace {

bool is_one_of(char type, std::string_view types) {
  return types.contains(type);
}

std::string join(const std::vector<test_reply>& items, std::string_view after_key = ", ") {
  std::string line;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0)
      line += i % 2 == 1 ? after_key : ", ";
    line += items[i].str();
  }
  return line;
}

} // namespace

const test_reply& test_reply::at(std::string_view key) const {
  for (std::size_t i = 0; i + 1 < items.size(); i += 2)
    if (items[i].text == key)
      return items[i + 1];
  throw std::runtime_error(fmt::format("no {} in {}", quote_bytes(key), str()));
}

std::vector<std::string> test_reply::get_texts() const {
  std::vector<std::string> result;
  result.reserve(items.size());
  for (const auto& item : items)
    result.push_back(item.text);
  return result;
}

std::string test_reply::str() const {
  if (is_nil)
    return "nil";
  switch (type) {
  case '-':
    return "-" + text;
  case '$':
    return quote_bytes(text);
  case '=':
    return "=" + quote_bytes(text);
  case ',':
    return "(double) " + text;
  case '#':
    return text == "t" ? "true" : "false";
  case '*':
    return "[" + join(items) + "]";
  case '%':
    return "{" + join(items, ": ") + "}";
  case '~':
  case '>':
    return fmt::format("{}[{}]", type, join(items));
  default:
    return text;
  }
}

test_reply read_reply(test_connection& source) {
  const auto line = source.read_line();
  test_reply reply{.type = line[0], .is_nil = line == "_" || line == "$-1" || line == "*-1"};
  if (reply.is_nil)
    return reply;
  if (is_one_of(reply.type, "+-:,#(")) {
    reply.text = line.substr(1);
  } else if (is_one_of(reply.type, "$=")) {
    reply.text = source.read_raw(std::stoull(line.substr(1)));
    if (source.read_raw(2) != "\r\n")
      throw std::runtime_error("a bulk string exceeds its declared length: " +
                               quote_bytes(reply.text));
  } else if (is_one_of(reply.type, "*%~>")) {
    const auto count = std::stoull(line.substr(1)) * (reply.type == '%' ? 2 : 1);
    while (reply.items.size() < count)
      reply.items.push_back(read_reply(source));
  } else {
    throw std::runtime_error("not a RESP frame: " + quote_bytes(line));
  }
  return reply;
}

std::string quote_bytes(std::string_view bytes) {
  constexpr std::string_view special = "\"\\\r\n\t";
  constexpr std::string_view escape = "\"\\rnt";
  std::string line = "\"";
  for (const char byte : bytes) {
    if (is_one_of(byte, special))
      line += {'\\', escape[special.find(byte)]};
    else if (byte < ' ' || byte > '~')
      line += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    else
      line += byte;
  }
  return line + '"';
}

} // namespace troupe
