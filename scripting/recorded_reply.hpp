#pragma once

#include "scripting/lua.hpp"
#include "store/command/reply_sink.hpp"

#include <string>
#include <vector>

namespace troupe {

/// The reply sink for a script's calls. It buffers the whole reply before creating Lua values,
/// because a Lua out-of-memory error must not unwind a partly executed command.
class recorded_reply final : public reply_sink {
public:
  /// Clears the previous reply, and selects RESP2 or RESP3 types for the next.
  void start(bool resp3) {
    resp3_ = resp3;
    parts_.clear();
    bytes_.clear();
  }
  bool is_error() const { return parts_.front().type == kind::error; }
  /// Requires `is_error()`.
  error get_error() const {
    return {error_code_, std::string_view{bytes_}.substr(parts_.front().offset +
                                                         get_error_prefix(error_code_).size() + 1)};
  }
  /// Pushes the reply as one Lua value.
  void push_value(lua_State* lua) const;

  std::size_t memory_bytes() const { return bytes_.capacity() + parts_.capacity() * sizeof(part); }
  void release();

  void write_status(std::string_view text) override { add_text(kind::status, text); }
  void write_error_reply(const error& reason) override {
    error_code_ = reason.code();
    add_text(kind::error, reason.text());
  }
  void write_integer(std::int64_t value) override { add_number(kind::integer, value); }
  void write_double(double value) override;
  void write_bulk(std::string_view bytes) override { add_text(kind::bulk, bytes); }
  void write_text(std::string_view lines) override {
    add_text(resp3_ ? kind::text : kind::bulk, lines);
  }
  void write_null() override { add(kind::null, 0); }
  void begin_array(std::size_t size) override { add(kind::array, size); }
  void begin_set(std::size_t size) override { add(resp3_ ? kind::set : kind::array, size); }
  void begin_map(std::size_t size) override {
    resp3_ ? add(kind::map, size) : begin_array(2 * size);
  }
  void begin_pairs(std::size_t size) override { begin_array(resp3_ ? size : 2 * size); }
  void begin_pair() override {
    if (resp3_)
      begin_array(2);
  }
  void begin_named_values(std::size_t size) override {
    add(resp3_ ? kind::map : kind::array, size);
  }
  void begin_named_value() override {
    if (!resp3_)
      begin_array(2);
  }
  std::size_t position() const override { return parts_.size(); }
  void rewind(std::size_t position) override { parts_.resize(position); }

private:
  enum class kind : std::uint8_t {
    null,
    status,
    error,
    integer,
    real,
    bulk,
    text,
    array,
    set,
    map
  };

  struct part {
    kind type;
    std::size_t size; // Byte count of a string, or element count of a collection.
    union {
      std::size_t offset; // Into `bytes_`.
      double number;
    };
  };

  void add(kind type, std::size_t size) { parts_.push_back({type, size, {bytes_.size()}}); }
  void add_number(kind type, double value) { parts_.push_back({type, 0, {.number = value}}); }
  void add_text(kind type, std::string_view text) {
    add(type, text.size());
    bytes_ += text;
  }
  const part* push_part(lua_State* lua, const part* next) const;
  const part* push_collection(lua_State* lua, const part& head) const;

  std::vector<part> parts_;
  std::string bytes_;
  errc error_code_ = errc::generic;
  bool resp3_ = false;
};

/// Replaces the value on top of the stack with a table that holds it under `name`.
void wrap_in_table(lua_State* lua, const char* name);

} // namespace troupe
