find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_path(LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 REQUIRED)
find_library(LUA_CXX_ARCHIVE liblua5.4-c++.a REQUIRED)
find_path(MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

# Lua's `%` calls fmod. A copy of its library calls ours instead, and the rest of a program does not.
set(lua_archive ${CMAKE_CURRENT_BINARY_DIR}/liblua-dialect.a)
add_custom_command(OUTPUT ${lua_archive} DEPENDS ${LUA_CXX_ARCHIVE}
                   COMMAND ${CMAKE_OBJCOPY} --redefine-sym fmod=troupe_lua_modulo
                           ${LUA_CXX_ARCHIVE} ${lua_archive})

troupe_layer(scripting)
target_sources(troupe_scripting PRIVATE ${lua_archive})
target_include_directories(troupe_scripting SYSTEM PRIVATE ${LUA_INCLUDE_DIR}
                           ${MSGPACK_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(troupe_scripting PRIVATE MSGPACK_NO_BOOST)
target_link_libraries(troupe_scripting PUBLIC troupe_store
                                       PRIVATE ${lua_archive} OpenSSL::Crypto spdlog::spdlog)

# dialect/overrides.cpp stands in for these functions of Lua's, which takes the static library.
foreach(symbol _Z12luaO_str2numPKcP6TValue _Z13luaO_tostringP9lua_StateP6TValue
               _Z8luaS_newP9lua_StatePKc luaL_tolstring luaL_checkinteger luaL_optinteger)
  target_link_options(troupe_scripting INTERFACE LINKER:--wrap=${symbol})
endforeach()
