// `struct`, which packs values into the bytes of C types.

#include "scripting/dialect/numbers.hpp"
#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>

namespace troupe {

namespace {

constexpr std::size_t max_integer_bytes = 32;
constexpr std::size_t word_bytes = 8;

/// Walks through the fields of a format, which is argument 1.
class format_reader {
public:
  explicit format_reader(lua_State* lua) : lua_(lua), rest_(check_text(lua, 1)) {}

  /// Moves to the next field; false at the end.
  bool next() {
    while (!rest_.empty()) {
      interpreter::from_state(lua_).charge_steps(lua_);
      type_code = rest_.front();
      rest_.remove_prefix(1);
      if (type_code == '<' || type_code == '>') {
        big_endian_ = type_code == '>';
      } else if (type_code == '!') {
        alignment_ = parse_number(word_bytes);
        if (!std::has_single_bit(alignment_))
          raise_error(lua_, "alignment {} is not a power of 2", alignment_);
      } else if (type_code != ' ') {
        size = parse_size();
        return true;
      }
    }
    return false;
  }

  bool is_text() const { return type_code == 'c' || type_code == 's'; }

  /// The bytes to skip so that the field is aligned, when it would start at `offset`.
  std::size_t get_padding(std::size_t offset) const {
    const std::size_t mask = is_text() || size == 0 ? 0 : std::min(size, alignment_) - 1;
    return (mask + 1 - (offset & mask)) & mask;
  }

  void append_number(std::string& out, double value) const {
    const std::uint64_t bits = type_code == 'd'   ? std::bit_cast<std::uint64_t>(value)
                               : type_code == 'f' ? std::bit_cast<std::uint32_t>(float(value))
                               : value >= 0x1p63  ? std::uint64_t(truncate_to_int64(value - 0x1p64))
                                                  : std::uint64_t(truncate_to_int64(value));
    for (std::size_t position = 0; position < size; ++position)
      out += static_cast<char>(get_byte_significance(position) < word_bytes
                                   ? bits >> 8 * get_byte_significance(position)
                                   : 0);
  }

  double read_number(std::string_view bytes) const {
    std::uint64_t bits = 0;
    for (std::size_t position = 0; position < size; ++position)
      if (get_byte_significance(position) < word_bytes)
        bits |= std::uint64_t{static_cast<unsigned char>(bytes[position])}
                << 8 * get_byte_significance(position);
    if (type_code == 'd')
      return std::bit_cast<double>(bits);
    if (type_code == 'f')
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (absl::ascii_isupper(type_code) || size == 0)
      return static_cast<double>(bits);
    const std::size_t unused = 8 * (word_bytes - std::min(size, word_bytes));
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  }

  char type_code = 0;
  std::size_t size = 0;

private:
  /// The significance of the field's byte at `position`; 0 is the least significant.
  std::size_t get_byte_significance(std::size_t position) const {
    return big_endian_ ? size - 1 - position : position;
  }

  std::size_t parse_number(std::size_t default_value) {
    if (rest_.empty() || !absl::ascii_isdigit(rest_.front()))
      return default_value;
    int value = 0;
    const auto [end, error_code] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error_code != std::errc{})
      raise_error(lua_, "integral size overflow");
    rest_ = {end, rest_.end()};
    return value;
  }

  std::size_t parse_size() {
    if (type_code == 'c')
      return parse_number(1);
    if (type_code == 'i' || type_code == 'I') {
      const std::size_t bytes = parse_number(4);
      if (bytes > max_integer_bytes)
        raise_error(lua_, "integral size {} is larger than limit of {}", bytes, max_integer_bytes);
      return bytes;
    }
    constexpr std::string_view type_codes = "sxbBhHflLTd";
    constexpr std::size_t sizes[] = {0, 1, 1, 1, 2, 2, 4, 8, 8, 8, 8};
    const std::size_t type_index = type_codes.find(type_code);
    if (type_index == std::string_view::npos)
      luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", type_code));
    return sizes[type_index];
  }

  lua_State* lua_;
  std::string_view rest_;
  bool big_endian_ = std::endian::native == std::endian::big;
  std::size_t alignment_ = 1;
};

int pack_values(lua_State* lua) {
  interpreter& vm = interpreter::from_state(lua);
  std::string& out = vm.encoded;
  out.clear();
  int argument = 1;
  for (format_reader field{lua}; field.next(); vm.check_size(lua, out.size())) {
    out.append(field.get_padding(out.size()), '\0');
    if (field.is_text()) {
      const std::string_view text = check_text(lua, ++argument);
      luaL_argcheck(lua, text.size() >= field.size, argument, "string too short");
      out += field.size == 0 ? text : text.substr(0, field.size);
    } else if (field.type_code != 'x') {
      field.append_number(out, luaL_checknumber(lua, ++argument));
    }
    if (field.type_code == 'x' || field.type_code == 's')
      out += '\0';
  }
  return push_text(lua, out);
}

int unpack_values(lua_State* lua) {
  const std::string_view data = check_text(lua, 2);
  const lua_Integer first = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, first > 0, 3, "offset must be 1 or greater");
  std::size_t position = first - 1;
  lua_settop(lua, 2);
  for (format_reader field{lua}; field.next(); position += field.size) {
    position += field.get_padding(position);
    if (field.type_code == 'c' && field.size == 0) {
      if (lua_gettop(lua) == 2 || lua_isnumber(lua, -1) == 0)
        raise_error(lua, "format 'c0' needs a previous size");
      field.size = truncate_to_int64(lua_tonumber(lua, -1));
      lua_pop(lua, 1);
    }
    luaL_argcheck(lua, position <= data.size() && field.size <= data.size() - position, 2,
                  "data string too short");
    luaL_checkstack(lua, 4, "too many results");
    if (field.type_code == 's') {
      const std::size_t end = data.find('\0', position);
      if (end == std::string_view::npos)
        raise_error(lua, "unfinished string in data");
      push_text(lua, data.substr(position, end - position));
      field.size = end - position + 1;
    } else if (field.type_code == 'c') {
      push_text(lua, data.substr(position, field.size));
    } else if (field.type_code != 'x') {
      push_number(lua, field.read_number(data.substr(position)));
    }
  }
  push_number(lua, position + 1);
  return lua_gettop(lua) - 2;
}

int get_packed_size(lua_State* lua) {
  std::size_t total = 0;
  for (format_reader field{lua}; field.next(); total += field.get_padding(total) + field.size)
    luaL_argcheck(lua, !field.is_text() || field.size > 0, 1,
                  "options 'c0' - 's' have undefined sizes");
  return push_number(lua, total);
}

} // namespace

void push_struct_library(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"pack", guarded<pack_values>},
                      {"unpack", guarded<unpack_values>},
                      {"size", guarded<get_packed_size>}});
}

} // namespace troupe
