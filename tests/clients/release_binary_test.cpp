// These require the release build's allocator and linker settings.

#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_files.hpp"

#include <fmt/format.h>

namespace troupe {
namespace {

TEST_CASE("resident memory stays near maxmemory while value sizes change", "[defragment]") {
  constexpr std::int64_t max_bytes = 96 << 20;
  const std::string type = GENERATE("SET", "HSET", "ZADD");
  const std::string write_args = type == "SET"    ? "'SET', size .. ':' .. i, value"
                                 : type == "HSET" ? "'HSET', size, i, value"
                                                  : "'ZADD', size, i, value .. i";
  const std::string remove_args = type == "SET"    ? "'DEL', size .. ':' .. i"
                                  : type == "HSET" ? "'HDEL', size, i"
                                                   : "'ZREM', size, value .. i";
  CAPTURE(type);
  const server_process server{{"--maxmemory", std::to_string(max_bytes)}};
  auto client = server.connect();
  const auto get_bytes = [&](std::string_view field) { return std::stoll(client.get_info(field)); };
  const std::int64_t program_bytes = get_bytes("used_memory_rss");
  const auto get_resident_bytes = [&] { return get_bytes("used_memory_rss") - program_bytes; };
  const auto run_batch = [&](std::string_view body, int size, int first_index) {
    return client.call({"EVAL",
                        fmt::format("local size = ARGV[1] local value = ('x'):rep(size) "
                                    "for i = ARGV[2] + 0, ARGV[2] + 999 do {} end",
                                    body),
                        "0", std::to_string(size), std::to_string(first_index)});
  };
  for (const int size : {300, 700, 1500, 3000}) {
    int count = 0;
    while (!run_batch(fmt::format("redis.call({})", write_args), size, count).is_error())
      count += 1000;
    CHECK(get_resident_bytes() < max_bytes * 5 / 4);
    for (int first_index = 0; first_index < count; first_index += 1000)
      run_batch(fmt::format("if i % 10 > 0 then redis.call({}) end", remove_args), size,
                first_index);
    wait_until("defragmentation",
               [&] { return get_resident_bytes() < get_bytes("used_memory") + max_bytes / 6; });
  }
  CHECK(get_bytes("active_defrag_hits") > 0);
}

TEST_CASE("the programs load no library from the working directory", "[libraries]") {
  const test_files files;
  files.write("libc.so.6", "not a library");
  child_process program{{"env", "--chdir", files.path(""),
                         get_built_program_path(GENERATE("troupe", "troupe-server")), "--version"}};
  CHECK(program.wait() == 0);
}

} // namespace
} // namespace troupe
