#pragma once

#include "store/base/output_buffer.hpp"
#include "store/command/reply_sink.hpp"

namespace troupe {

/// Encodes replies and pushes in MessagePack-RPC, as docs/protocol.md describes them.
class native_writer final : public reply_sink {
public:
  explicit native_writer(output_buffer& output) : output_(output) {}

  /// The next value, or error, answers this request.
  void begin_reply(std::uint32_t id);

  void write_ok() override { output_.append("\xa2OK"); }
  void write_status(std::string_view text) override;
  void write_error_reply(const error& reason) override;
  void write_integer(std::int64_t value) override;
  void write_double(double value) override;
  void write_bulk(std::string_view bytes) override;
  void write_shared_bulk(std::string_view bytes, const shared_bytes& owner) override;
  void write_label(std::string_view text) override;
  void write_verbatim(std::string_view /*format*/, std::string_view lines) override {
    write_status(lines);
  }
  void write_boolean(bool value) override;
  void write_big_number(std::string_view digits) override { write_status(digits); }
  void write_null() override;
  void begin_array(std::size_t size) override;
  void begin_map(std::size_t size) override;
  /// Its first element must be a `label`, which is the push's kind.
  void begin_push(std::size_t size) override;
  void begin_named_values(std::size_t size) override { begin_map(size); }
  void begin_named_value() override {}
  std::size_t position() const override { return output_.size(); }
  void rewind(std::size_t position) override;

  /// The push that gives the reason for closing the connection.
  void write_fatal_error(const error& reason);

private:
  void write_error(const error& reason);

  output_buffer& output_;
  /// Where the current reply's result begins: just after the nil that says "no error".
  std::size_t result_at_ = 0;
  /// One more than the parameters of a push that is waiting for its kind.
  std::size_t push_size_ = 0;
};

} // namespace troupe
