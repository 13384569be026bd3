#include "broker/commands/families.hpp"
#include "durability/simulated_disk.hpp"
#include "durability/state_dump.hpp"
#include "scripting/script_cache.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"

#include <ranges>
#include <set>

namespace troupe::replay_test {
namespace {

/// What every case starts from. A command with `#` is run for 1, 2, 3 and on, as many times as the
/// values are to have items, and `@` is a text that is as short or as long as they are.
constexpr std::string_view starting_data[] = {
    "SET string @",
    "SET number 10",
    "SET mortal @ EX 1000",
    "RPUSH list item#",
    "RPUSH list2 other#",
    "HSET hash field# #",
    "HSET timed field# #",
    "HEXPIRE timed 1000 FIELDS 3 field1 field2 field4",
    "SADD set member#",
    "SADD set2 member1#",
    "SADD set2 member1",
    "SADD integers #",
    "ZADD zset # member#",
    "ZADD zset2 0 member1#",
    "ZADD zset2 0 member1",
    "EXPIRE list2 2000",
    "EXPIRE set2 3000",
    "XADD stream # item # text @",
    "XGROUP CREATE stream team 0",
    "XREADGROUP GROUP team ada COUNT 3 STREAMS stream >",
    "FUNCTION LOAD REPLACE <library>",
};

/// Every command that writes needs a case here, which must change the data. A case may be several
/// commands with `; ` between them.
constexpr std::string_view cases[] = {
    // Keys
    "DEL string list hash",
    "UNLINK set zset",
    "RENAME list2 hash",
    "RENAMENX zset new",
    "MOVE set2 1",
    "COPY hash new",
    "COPY list2 list DB 1",
    "COPY mortal zset REPLACE",
    "SWAPDB 0 1",
    "FLUSHDB",
    "MOVE list 1; FLUSHALL; SET after 1",
    "EXPIRE hash 100",
    "EXPIRE hash -1",
    "PEXPIRE zset 100000",
    "EXPIREAT set 2000000000",
    "PEXPIREAT list 2000000000123",
    "PERSIST mortal",
    "RESTORE hash 9000 <payload> REPLACE",
    "MULTI; INCR number; LPOP list; SELECT 1; SET there @; EXEC",
    // Job queues. `%` is the token of the last JOB.TAKE, and `~` a schedule.
    "JOB.ADD q @ PRIORITY -# GROUP g# UNIQUE u# ONCE p # TTL 9000 ATTEMPTS 2",
    "JOB.ADD q @ ID a DELAY 9000; JOB.ADD r @ AFTER q a REGARDLESS; FLUSHDB",
    "JOB.ADD q @ UNIQUE u; JOB.ADD q other UNIQUE u DEBOUNCE 9000; COPY q copy; RENAME q list3",
    "JOB.ADD q @ ID a; JOB.ADD r @ AFTER q a; DEL q",
    "JOB.ADD q @ ID a; JOB.TAKE QUEUES q; JOB.TOUCH q a % PROGRESS half; JOB.CANCEL q a",
    "JOB.ADD q @ ID a; JOB.ADD r @ AFTER q a; JOB.TAKE QUEUES q; JOB.ACK q a % RESULT @",
    "JOB.ADD q @ ID a; JOB.TAKE QUEUES q; JOB.FAIL q a % @",
    "JOB.ADD q @ ID a; JOB.TAKE QUEUES q; JOB.RELEASE q a % DELAY 9000",
    "JOB.ADD q @ ID a; JOB.TAKE QUEUES q; JOB.FAIL q a % no FATAL; QUEUE.REDRIVE q",
    "JOB.ADD q @ ID #; JOB.CANCEL q #; JOB.RETRY q 1; JOB.UPDATE q 2 PAYLOAD new; JOB.DEL q 3",
    "JOB.ADD q @ ID a; JOB.ADD r @ AFTER q a; JOB.CANCEL q a; JOB.RETRY q a",
    "JOB.ADD q @ ID a; JOB.ADD r @ AFTER q a; JOB.TAKE QUEUES q; JOB.ACK q a %; JOB.DEL q a",
    "JOB.ADD q @ ID a; JOB.TAKE PREFETCH 1 QUEUES q; JOB.ACK q a % NORESULT lost",
    "JOB.ADD q @ UNIQUE u; JOB.TAKE QUEUES q; JOB.ADD q other UNIQUE u REPLACE AT 4000000000000",
    "QUEUE.CONFIG q EVENTS log EVENTS-MAXLEN 5; JOB.ADD q #; QUEUE.PURGE q ready COUNT 3",
    "QUEUE.CONFIG q RATE 5 100 PRIORITY -1; QUEUE.PAUSE q; QUEUE.PAUSE r; QUEUE.RESUME r",
    "CRON.SET q name# ~ @ TZ Asia/Tokyo GROUP g; CRON.DEL q name2",
    // Scripts and functions
    "EVAL redis.call('LPUSH',KEYS[1],redis.call('SPOP','set'))redis.call('DEL','hash') 1 list",
    "FUNCTION LOAD REPLACE <library>; FCALL bump 0",
    "FUNCTION DELETE counters",
    "FUNCTION LOAD REPLACE <other-library>",
    "FUNCTION FLUSH",
    "FUNCTION RESTORE <empty-dump> FLUSH",
    // Strings
    "SET list @",
    "SET mortal other KEEPTTL",
    "SET mortal other",
    "SET new @ PX 100000",
    "SET string other PXAT 1",
    "SETNX new @",
    "SETEX new 100 @",
    "PSETEX new 100000 @",
    "GETSET string other",
    "GETDEL string",
    "GETEX string EX 100",
    "GETEX mortal PERSIST",
    "MSET new @ hash 1",
    "MSETNX new @ newer 1",
    "INCR number",
    "DECR new",
    "INCRBY number 5",
    "DECRBY number 50",
    "INCRBYFLOAT number 0.1",
    "APPEND mortal @",
    "APPEND new @",
    "SETRANGE string 2 other",
    "SETRANGE new 70000 @",
    "SET number 11 IFEQ 10",
    "DELIFEQ number 10",
    // Bitmaps, plain and sparse
    "SETBIT string 0 1",
    "SETBIT mortal 9#000 1; SETBIT mortal 92000 0; SETRANGE mortal 3 @; APPEND mortal end",
    "SETBIT new 99000000 1; SETRANGE new 524280 @; SETBIT new 5#00000 1; COPY new newer",
    "SETBIT new 900000 0",
    "BITFIELD new SET i13 9#001 -5 INCRBY u8 3 7; BITFIELD string SET u8 0 1",
    "SETBIT new 9#0000 1; BITOP XOR list new number; BITOP AND new new mortal",
    "BITOP NOT mortal mortal",
    "BITOP OR hash none",
    // HyperLogLogs, geospatial indexes and sorting
    "PFADD new a# b#; PFCOUNT new; PFADD new last; PFMERGE newer new; PFCOUNT newer",
    "CONFIG SET hll-sparse-max-bytes 25; PFADD new a# b#; PFMERGE newer new; PFMERGE newer new",
    "GEOADD new 13.# 38 place#; GEOSEARCHSTORE list new FROMLONLAT 13 38 BYRADIUS 30 km STOREDIST",
    "GEOADD new 13.# 38 place#; GEORADIUS new 13 38 30 km STORE new",
    "GEOADD new 13.# 38 place#; GEORADIUSBYMEMBER new place1 30 km STOREDIST mortal",
    "SORT list ALPHA DESC STORE list2",
    // Lists
    "LPUSH list a @",
    "RPUSH new a @",
    "LPUSHX list a",
    "RPUSHX list2 a b",
    "LSET list 2 @",
    "LTRIM list 1 -2",
    "LTRIM list 1 0",
    "LINSERT list AFTER item2 @",
    "RPUSH list item2 item2; LREM list -1 item2",
    "LREM list 0 item3",
    "LPOP list 2",
    "RPOP list",
    "RPOP list 100000",
    "BLPOP none list 0",
    "BRPOP list 0",
    "LMPOP 2 none list RIGHT COUNT 3",
    "BLMPOP 0 1 list LEFT",
    "LMOVE list list LEFT RIGHT",
    "BLMOVE list new RIGHT LEFT 0",
    "RPOPLPUSH list list2",
    "BRPOPLPUSH list2 list 0",
    // Hashes
    "HSET hash field1 @ new 1",
    "HMSET new a 1 b @",
    "HSETNX hash new 1",
    "HDEL hash field1 field3",
    "HINCRBY hash field2 7",
    "HINCRBYFLOAT hash field2 0.1",
    "HEXPIRE hash 100 FIELDS 2 field1 field3",
    "HPEXPIRE timed 0 FIELDS 2 field1 field3",
    "HEXPIREAT timed 4000000000 GT FIELDS 2 field2 field3",
    "HPEXPIREAT hash 4000000000123 FIELDS 1 field#",
    "HPERSIST timed FIELDS 2 field1 field4",
    "HSET timed field1 1 new @; HINCRBY timed field2 1; HDEL timed field4",
    "COPY timed new; RENAME timed hash",
    // Sets
    "SADD set a @",
    "SADD integers -7",
    "SADD integers word",
    "SREM set member1 member2",
    "SREM integers 2",
    "SPOP set",
    "SPOP integers 3",
    "SPOP set 100000",
    "SMOVE set set2 member2",
    "SINTERSTORE new set set2",
    "SUNIONSTORE set2 set2 integers",
    "SDIFFSTORE string set set2",
    // Sorted sets
    "ZADD zset -inf a 0.1 member2 1e300 @",
    "ZADD zset GT INCR 2 member1",
    "ZINCRBY zset 0.1 member3",
    "ZREM zset member1 member4",
    "ZPOPMIN zset 2",
    "ZPOPMAX zset",
    "ZPOPDUE zset",
    "ZMPOP 1 zset MAX COUNT 2",
    "BZPOPMIN zset 0",
    "BZPOPMAX zset 0",
    "BZPOPDUE zset 0",
    "BZMPOP 0 1 zset MIN",
    "ZRANGESTORE list zset 1 -1",
    "ZRANGESTORE list zset 1 0",
    "ZREMRANGEBYRANK zset 1 2",
    "ZREMRANGEBYSCORE zset (1 +inf",
    "ZREMRANGEBYLEX zset2 - [member12",
    "ZUNIONSTORE zset 2 zset set WEIGHTS 0.1 3",
    "ZINTERSTORE new 2 zset zset2",
    "ZDIFFSTORE mortal 2 zset zset2",
    // Streams
    "XADD new * a @",
    "XADD stream MAXLEN 2 * item 0 text @",
    "XTRIM stream MINID 3",
    "XDEL stream 2 4",
    "XSETID stream 99 ENTRIESADDED 50 MAXDELETEDID 7",
    "COPY stream new",
    "XGROUP CREATE new team $ MKSTREAM",
    "XGROUP SETID stream team 1 ENTRIESREAD 1",
    "XGROUP DESTROY stream team",
    "XGROUP CREATECONSUMER stream team bob",
    "XGROUP DELCONSUMER stream team ada",
    "XREADGROUP GROUP team bob STREAMS stream >",
    "XREADGROUP GROUP team bob NOACK STREAMS stream >",
    "XREADGROUP GROUP team ada STREAMS stream 1",
    "XACK stream team 1 3 9",
    "XCLAIM stream team bob 0 2 4 IDLE 50 RETRYCOUNT 7 FORCE LASTID 4",
    "XDEL stream 2; XAUTOCLAIM stream team bob 0 0",
};

struct value_size {
  int items;
  std::size_t text_bytes;
};

/// Expands a placeholder for an argument that a line cannot hold.
void expand_placeholder(std::string& arg) {
  const std::string library = "#!lua name=counters\nredis.register_function('bump', function() "
                              "redis.call('INCR', 'n') end)";
  const std::string dump = "troupe-functions 1\n";
  if (arg == "<library>")
    arg = library;
  else if (arg == "<payload>") // A list of two.
    arg.assign("\x01\x02\x01\x78\x01\x79\x09\x00\xb0\x04\x6d\xff\x7b\x02\xee\xc8", 16);
  else if (arg == "<other-library>")
    arg = library + " -- changed";
  else if (arg == "<empty-dump>")
    arg = dump + sha1_hex(dump);
}

std::vector<test_command> parse_commands(std::string_view script, value_size size) {
  std::vector<test_command> commands;
  for (const auto part : std::views::split(script, std::string_view{"; "})) {
    const std::string line{std::from_range, part};
    const int times = line.contains('#') ? size.items : 1;
    for (int number = 1; number <= times; ++number) {
      std::string filled;
      for (const char character : line)
        filled += character == '#'   ? std::to_string(number)
                  : character == '~' ? "@daily"
                  : character == '@' ? std::string(size.text_bytes, 'x')
                                     : std::string{character};
      std::ranges::for_each(commands.emplace_back(filled).args, expand_placeholder);
    }
  }
  return commands;
}

std::string encode_pipeline(const std::vector<test_command>& commands) {
  std::string bytes;
  for (const test_command& command : commands)
    bytes += command.encode();
  return bytes;
}

void run_all(test_client client, const std::vector<test_command>& commands) {
  const auto needs_token = [](const test_command& command) {
    return std::ranges::count(command.args, "%") > 0;
  };
  const auto first_with_token = std::ranges::find_if(commands, needs_token);
  client.send_raw(encode_pipeline({commands.begin(), first_with_token}));
  test_reply reply;
  for (auto remaining = first_with_token - commands.begin(); remaining > 0; --remaining)
    if (reply = read_reply(client); reply.is_error())
      FAIL(reply.text);
  if (first_with_token == commands.end())
    return;
  std::vector<test_command> remaining_commands{first_with_token, commands.end()};
  std::ranges::replace(remaining_commands[0].args, std::string{"%"},
                       reply.items.at(0).items.at(2).text);
  run_all(std::move(client), remaining_commands);
}

TEST_CASE("every command that writes has a case that is replayed", "[replay]") {
  std::set<std::string_view> covered;
  for (const std::string_view script : cases)
    for (const test_command& command : parse_commands(script, {1, 1}))
      if (const auto* spec = get_all_commands().resolve_command(
              std::vector<std::string_view>{command.args.begin(), command.args.end()}))
        covered.insert(spec->name);
  for (const command_entry& spec : get_all_commands().commands()) {
    INFO("replay_test.cpp needs a case for " << spec.name);
    CHECK((!spec.is(flag::write) || covered.contains(spec.name)));
  }
}

TEST_CASE("every write is restored from the log and from a snapshot", "[replay]") {
  const value_size size = GENERATE(value_size{4, 5}, value_size{20, 70'000});
  test_server server{{{"appendonly", "yes"},
                      {"appendfsync", "no"},
                      {"hash-max-listpack-entries", "8"},
                      {"set-max-listpack-entries", "8"},
                      {"set-max-intset-entries", "8"},
                      {"zset-max-listpack-entries", "8"},
                      {"list-max-listpack-size", "6"}},
                     std::make_shared<simulated_disk>()};
  std::vector<test_command> start{"FLUSHALL"};
  for (const std::string_view script : starting_data)
    std::ranges::move(parse_commands(script, size), std::back_inserter(start));

  for (const std::string_view script : cases) {
    INFO(script << ", on values of " << size.items << " items");
    run_all(server.connect(), start);
    const state_dump before = dump_state(server.connect());
    run_all(server.connect(), parse_commands(script, size));
    const state_dump after = dump_state(server.connect());
    CHECK(after != before);

    // Time passes, so that an expiry that was stored as relative would show.
    server.restart(std::chrono::milliseconds{1});
    CHECK(describe_difference(after, dump_state(server.connect())) == "");
    REQUIRE(server.connect()("SAVE") == "OK");
    server.restart(std::chrono::milliseconds{1});
    CHECK(describe_difference(after, dump_state(server.connect())) == "");
  }
}

} // namespace
} // namespace troupe::replay_test
