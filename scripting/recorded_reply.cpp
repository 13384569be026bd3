#include "scripting/recorded_reply.hpp"

#include "store/base/numbers.hpp"

namespace troupe {

void wrap_in_table(lua_State* lua, const char* name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
}

void recorded_reply::write_double(double value) {
  if (resp3_)
    add_number(kind::real, value);
  else
    write_bulk(number_text{value});
}

void recorded_reply::release() {
  parts_ = decltype(parts_){};
  std::string{}.swap(bytes_);
}

void recorded_reply::push_value(lua_State* lua) const {
  push_part(lua, parts_.data());
}

/// Returns the part after the value that starts at `next`.
const recorded_reply::part* recorded_reply::push_part(lua_State* lua, const part* next) const {
  const auto push_bytes = [&] { lua_pushlstring(lua, bytes_.data() + next->offset, next->size); };
  switch (next->type) {
  case kind::null:
    resp3_ ? lua_pushnil(lua) : lua_pushboolean(lua, 0);
    break;
  case kind::status:
  case kind::error:
    push_bytes();
    wrap_in_table(lua, next->type == kind::status ? "ok" : "err");
    break;
  case kind::integer:
    push_number(lua, next->number);
    break;
  case kind::real:
    push_number(lua, next->number);
    wrap_in_table(lua, "double");
    break;
  case kind::bulk:
    push_bytes();
    break;
  case kind::text:
    push_bytes();
    wrap_in_table(lua, "string");
    push_text(lua, "txt");
    lua_setfield(lua, -2, "format");
    wrap_in_table(lua, "verbatim_string");
    break;
  default:
    return push_collection(lua, *next);
  }
  return next + 1;
}

const recorded_reply::part* recorded_reply::push_collection(lua_State* lua,
                                                            const part& head) const {
  luaL_checkstack(lua, 6, "reply is nested too deeply");
  const part* next = &head + 1;
  const int size = static_cast<int>(head.size);
  if (head.type == kind::array) {
    lua_createtable(lua, size, 0);
    for (int index = 1; index <= size; ++index) {
      next = push_part(lua, next);
      lua_rawseti(lua, -2, index);
    }
    return next;
  }
  lua_createtable(lua, 0, size);
  for (int index = 0; index < size; ++index) {
    next = push_part(lua, next);
    if (head.type == kind::map)
      next = push_part(lua, next);
    else
      lua_pushboolean(lua, 1);
    lua_rawset(lua, -3);
  }
  wrap_in_table(lua, head.type == kind::map ? "map" : "set");
  return next;
}

} // namespace troupe
