#include "scripting/dialect/numbers.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/libraries/table_builder.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cmath>

namespace troupe {

namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these.
class json_handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, json_handler> {
public:
  explicit json_handler(lua_State* lua)
      : lua_(lua), settings_(interpreter::from_state(lua).run.json), tables_(lua) {}

  bool Null() {
    lua_pushlightuserdata(lua_, nullptr);
    return add_value();
  }
  bool Bool(bool value) {
    lua_pushboolean(lua_, value ? 1 : 0);
    return add_value();
  }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    const auto value = parse_lua_number(std::string{text, size}.c_str());
    if (!value || (!settings_.decode_invalid_numbers && !std::isfinite(*value)))
      return false;
    push_number(lua_, *value);
    return add_value();
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    push_text(lua_, {text, size});
    return add_value();
  }
  bool StartObject() { return start_table(true); }
  bool StartArray() { return start_table(false); }
  bool EndObject(unsigned size) { return EndArray(size); }
  bool EndArray(unsigned /*size*/) {
    tables_.close();
    return add_value();
  }
  // NOLINTEND(readability-identifier-naming)

private:
  bool add_value() {
    tables_.add();
    return true;
  }
  bool start_table(bool is_map) {
    if (std::cmp_greater_equal(tables_.depth(), settings_.decode_max_depth))
      raise_error(lua_, "Found too many nested data structures ({})", tables_.depth() + 1);
    tables_.open(is_map);
    return true;
  }

  lua_State* lua_;
  const json_settings& settings_;
  table_builder tables_;
};

} // namespace

/// Bytes that are not UTF-8 pass through strings unchanged, as in cjson.
int decode_json(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag |
                             rapidjson::kParseNumbersAsStringsFlag;
  std::string& copy = interpreter::from_state(lua).encoded;
  copy = check_text(lua, 1);
  rapidjson::InsituStringStream input{copy.data()};
  json_handler handler{lua};
  if (const auto result = rapidjson::Reader{}.Parse<flags>(input, handler); result.IsError())
    raise_error(lua, "Expected valid JSON at character {}: {}", result.Offset() + 1,
                rapidjson::GetParseError_En(result.Code()));
  return 1;
}

} // namespace troupe
