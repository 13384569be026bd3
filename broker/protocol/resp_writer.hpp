#pragma once

#include "store/base/output_buffer.hpp"
#include "store/command/reply_sink.hpp"

namespace troupe {

/// Encodes replies in RESP2 or RESP3.
class resp_writer final : public reply_sink {
public:
  output_buffer output;
  bool resp3 = false;

  void write_ok() override { output.append("+OK\r\n"); }
  void write_status(std::string_view text) override { line("+", text); }
  void write_error_reply(const error& reason) override;
  void write_integer(std::int64_t value) override { header(':', value); }
  void write_double(double value) override;
  void write_formatted_double(double value, std::string_view digits) override;
  void write_bulk(std::string_view bytes) override;
  void write_shared_bulk(std::string_view bytes, const shared_bytes& owner) override;
  void write_verbatim(std::string_view format, std::string_view lines) override;
  void write_boolean(bool value) override {
    resp3 ? line("#", value ? "t" : "f") : write_integer(value ? 1 : 0);
  }
  void write_big_number(std::string_view digits) override {
    resp3 ? line("(", digits) : write_bulk(digits);
  }
  void write_null() override { output.append(resp3 ? "_\r\n" : "$-1\r\n"); }
  void write_null_array() override { output.append(resp3 ? "_\r\n" : "*-1\r\n"); }
  void begin_array(std::size_t size) override { header('*', size); }
  void begin_set(std::size_t size) override { header(resp3 ? '~' : '*', size); }
  void begin_map(std::size_t size) override { resp3 ? header('%', size) : header('*', 2 * size); }
  void begin_push(std::size_t size) override { header(resp3 ? '>' : '*', size); }
  void begin_pairs(std::size_t size) override { header('*', resp3 ? size : 2 * size); }
  void begin_pair() override {
    if (resp3)
      output.append("*2\r\n");
  }
  void begin_named_values(std::size_t size) override { header(resp3 ? '%' : '*', size); }
  void begin_named_value() override {
    if (!resp3)
      output.append("*2\r\n");
  }
  std::size_t position() const override { return output.size(); }
  void rewind(std::size_t position) override { output.truncate(position); }

private:
  void header(char type, std::int64_t number);
  /// Line breaks in `text` become spaces, so that a user's text cannot inject another reply.
  void line(std::string_view start, std::string_view text);
};

} // namespace troupe
