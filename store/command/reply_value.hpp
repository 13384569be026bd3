#pragma once

#include "store/command/reply_sink.hpp"

#include <string>
#include <vector>

namespace troupe {

/// A reply as a value, for callers in this process.
struct reply_value {
  enum class kind : std::uint8_t { null, status, error, integer, real, bulk, array, map };

  kind form = kind::null;
  /// Set for a status, a bulk string, or an error, which starts with its prefix.
  std::string text;
  std::int64_t integer = 0;
  double real = 0;
  /// The elements of an array, or a map's alternating keys and values.
  std::vector<reply_value> elements;
};

/// A sink that builds a `reply_value`.
class reply_builder final : public reply_sink {
public:
  /// Returns the completed reply.
  reply_value take();

  void write_status(std::string_view text) override;
  void write_error_reply(const error& reason) override;
  void write_integer(std::int64_t value) override;
  void write_double(double value) override;
  void write_bulk(std::string_view bytes) override;
  void write_null() override;
  void begin_array(std::size_t size) override;
  void begin_map(std::size_t size) override;
  std::size_t position() const override { return parts_.size(); }
  void rewind(std::size_t position) override { parts_.resize(position); }

private:
  reply_value assemble_value(std::size_t& next_index);

  std::vector<reply_value> parts_; // In the order written; a collection's size is in `integer`.
};

} // namespace troupe
