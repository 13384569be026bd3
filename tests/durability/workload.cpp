#include "durability/workload.hpp"

#include <array>

namespace troupe {

namespace {

// In a pattern, `#` is a number below the scale, `%` is 0 or 1, `$` is any key, and `@` is a text
// that has not been used before. A new type of value needs a line in each list.

constexpr auto key_patterns = std::to_array<std::string_view>(
    {"string#", "text%", "list%", "hash%", "set%", "zset%", "stream%", "queue%"});

constexpr auto initial_patterns = std::to_array<std::string_view>(
    {"SET string# @", "RPUSH list0 #", "HSET hash0 field# @", "SADD set0 #", "ZADD zset0 # m#",
     "XADD stream0 1-* n #", "JOB.ADD queue0 # ID #"});

// clang-format off
constexpr auto common_patterns = std::to_array<std::string_view>({
    "SET string# @", "SET string# @ PX 1500", "MSET string# @ string# @", "INCR counter",
    "APPEND text% @", "SETRANGE text% # @", "GET string#", "GET counter", "STRLEN text%",
    "SETBIT text% 9# 1", "SETBIT bits% 9#00 %", "BITOP XOR bits% bits% text%", "PFADD sketch% # #",
    "RPUSH list% @ # #", "LPUSH list% @", "LPOP list% 2", "RPOP list%", "LSET list% # @",
    "LINSERT list% BEFORE # @", "LREM list% 0 #", "LMOVE list% list% LEFT RIGHT", "LLEN list%",
    "HSET hash% field# @ field# @", "HDEL hash% field#", "HGET hash% field#",
    "SADD set% # # m#", "SREM set% # #", "SMOVE set% set% #", "SCARD set%",
    "ZADD zset% # m# # m#", "ZINCRBY zset% 1.5 m#", "ZREM zset% m#", "ZPOPMIN zset% 2",
    "ZREMRANGEBYRANK zset% 1 2", "ZSCORE zset% m#",
    "XADD stream% 1-* n @", "XADD stream% 1-* other @", "XDEL stream% 1-#", "XLEN stream%",
    "XGROUP CREATE stream% g% 0 MKSTREAM", "XREADGROUP GROUP g% c% COUNT # STREAMS stream% >",
    "XACK stream% g% 1-# 1-#", "XAUTOCLAIM stream% g% c% 0 1-# COUNT 3",
    "JOB.ADD queue% @ ID # GROUP g% PRIORITY 1%#", "JOB.ADD queue% @ ID # GROUP g% ONCE p% #",
    "JOB.UPDATE queue% # PAYLOAD @", "JOB.DEL queue% #",
    "QUEUE.CONFIG queue% GROUP-CONCURRENCY %",
    "EXISTS $ $", "PTTL $", "TYPE $", "PERSIST $",
});

/// These remove or replace whole values, so they are rarer at a large scale.
constexpr auto destructive_patterns = std::to_array<std::string_view>({
    "RENAME $ $", "RENAME $ $", "MOVE $ %", "MOVE $ %", "COPY $ $ DB % REPLACE", "DEL $ $",
    "SET $ @", "PEXPIRE $ 700", "PEXPIRE $ 90000", "SWAPDB 0 1", "SWAPDB 0 1", "FLUSHDB",
    "FLUSHALL", "SUNIONSTORE set% set0 set1", "ZUNIONSTORE zset% 2 zset0 zset1",
    "SETRANGE text% 66000 @", "XTRIM stream% MAXLEN #", "XGROUP DESTROY stream% g%",
    "XGROUP DELCONSUMER stream% g% c%",
});
// clang-format on

} // namespace

test_command workload::expand_pattern(std::string_view pattern) {
  std::string line;
  for (const char character : pattern) {
    if (character == '#' || character == '%') {
      line += std::to_string(random_.next_below(character == '#' ? scale_ : 2));
    } else if (character == '$') {
      line += expand_pattern(key_patterns[random_.next_below(key_patterns.size())]).args[0];
    } else if (character == '@') {
      const bool crosses_blocks = random_.next_below(4 * scale_) == 0;
      line += std::to_string(++text_count_);
      line.append(random_.next_below(crosses_blocks ? 3 * block_bytes : 40), 'x');
    } else {
      line += character;
    }
  }
  return line;
}

request workload::make_initial_request(std::int64_t time_ms) {
  request result{.time_ms = time_ms};
  for (const std::string_view pattern : initial_patterns)
    for (std::uint64_t count = 0; count < scale_; ++count)
      result.commands.push_back(expand_pattern(pattern));
  return result;
}

request workload::next(std::int64_t time_ms) {
  request result{.db = random_.next_below(4) == 0 ? 1U : 0U, .time_ms = time_ms};
  for (int count = random_.next_below(4) == 0 ? 3 : 1; count > 0; --count)
    result.commands.push_back(
        expand_pattern(random_.next_below(4 + scale_ / 100) == 0
                           ? destructive_patterns[random_.next_below(destructive_patterns.size())]
                           : common_patterns[random_.next_below(common_patterns.size())]));
  return result;
}

} // namespace troupe
