#include "fuzz/harness/sample_keys.hpp"

#include "durability/simulated_node.hpp"

namespace troupe::fuzz {

namespace {

constexpr std::int64_t max_string_read_bytes = 1 << 20;

constexpr sample samples[] = {
    {"string", "string", "SET K 10 EX 1000",
     "GETRANGE K 0 99; INCR K; APPEND K tail; SETRANGE K 1 x; PERSIST K; COPY K copy; DEL copy"},
    {"bitmap", "string", "SETBIT K 3 1; SETBIT K 600000 1; SETBIT K 9 1",
     "BITCOUNT K; BITPOS K 1; BITFIELD K INCRBY u8 3 7; BITOP XOR copy K K; SETBIT K 70 0"},
    {"hyperloglog", "string", "PFADD K a b c d e f g",
     "PFCOUNT K; PFADD K h; PFMERGE copy K; RENAME copy renamed"},
    {"list", "list", "RPUSH K a b c 1 2 a 3; LPUSH K d",
     "LRANGE K 0 -1; LINSERT K AFTER b e; LSET K 1 f; LREM K 0 a; RPOP K; LTRIM K 1 -2; LPOP K 99"},
    {"hash", "hash", "HSET K a 1 b 2 c text d 1.5; HEXPIRE K 30 FIELDS 2 a c",
     "HGETALL K; HRANDFIELD K -3; HINCRBY K a 1; HPERSIST K FIELDS 1 a; HDEL K b; HSCAN K 0"},
    {"set", "set", "SADD K 1 2 3 70000; SADD K a b",
     "SMEMBERS K; SADD K 5; SREM K 1 a; SINTERSTORE copy K K; SPOP K 99"},
    {"sorted-set", "zset", "ZADD K 1 a 1 b 2 c -inf d 2.5 1",
     "ZRANGE K 0 -1 REV; ZRANK K b; ZINCRBY K 1 a; ZREM K c; ZUNIONSTORE copy 1 K; "
     "ZREMRANGEBYRANK K 1 2; ZPOPMAX K 99"},
    {"geo", "zset", "GEOADD K 13.36 38.11 a 15.08 37.5 b 179.9 85 c",
     "GEOSEARCH K FROMLONLAT 15 37 BYRADIUS 200 km ASC WITHCOORD"},
    {"stream", "stream",
     "XADD K 1-1 a 1; XADD K 1-2 a 2; XADD K 2-0 b 3 c 4; XADD K 3-0 a 5; XGROUP CREATE K g 0; "
     "XREADGROUP GROUP g a COUNT 3 STREAMS K >; XDEL K 1-2",
     "XINFO STREAM K FULL; XREVRANGE K + -; XADD K * a 6; XREADGROUP GROUP g b STREAMS K >; "
     "XAUTOCLAIM K g b 0 0; XACK K g 1-1; XPENDING K g; XTRIM K MAXLEN 2; XSETID K 9999999999999; "
     "XGROUP DELCONSUMER K g a; XGROUP DESTROY K g"},
    {"queue", "queue",
     "QUEUE.CONFIG K EVENTS events GROUP-RATE 5 100; JOB.ADD K x ID a GROUP g ONCE a 1; "
     "JOB.ADD K x ID b UNIQUE a TTL 9000; JOB.ADD K x ID c AFTER K a; "
     "JOB.ADD K x ID d DELAY 500 KEEP 900; JOB.ADD K x PRIORITY 2; JOB.TAKE COUNT 3 QUEUES K; "
     "CRON.SET K a @hourly x TZ Europe/Paris",
     "QUEUE.STATS K; JOB.LIST K active; JOB.GET K a; JOB.TOUCH K a 1700000000002 PROGRESS half; "
     "JOB.ACK K a 1700000000002 RESULT y; JOB.FAIL K b 1700000000003 no FATAL; JOB.TAKE COUNT 9 "
     "QUEUES K; QUEUE.REDRIVE K; "
     "JOB.UPDATE K d PRIORITY 1; JOB.CANCEL K c; JOB.RETRY K c; JOB.DEL K d; CRON.LIST K; "
     "CRON.DEL K a; QUEUE.PURGE K ready; COPY K copy"},
};

bool is_too_long(const command_runner& run_command, const std::string& name) {
  return std::strtoll(run_command({"STRLEN", name}).at(0).c_str(), nullptr, 10) >
         max_string_read_bytes;
}

} // namespace

std::span<const sample> get_samples() {
  return samples;
}

std::vector<test_command> parse_commands(std::string_view script, std::string_view key) {
  std::vector<test_command> commands;
  for (const std::string_view line : split(script, "; ")) {
    std::vector<std::string> args;
    for (const std::string_view arg : split(line, " "))
      args.emplace_back(arg == "K" ? key : arg);
    commands.emplace_back(std::move(args));
  }
  return commands;
}

void run_script(keyspace_directory& keyspace, std::string_view script, std::string_view key) {
  const command_runner run_command = make_direct_runner(keyspace);
  keyspace.refresh_time();
  for (const test_command& command : parse_commands(script, key))
    run_command(command);
  keyspace.finish_work();
}

state_dump dump_bounded_state(keyspace_directory& keyspace) {
  const command_runner run_command = make_direct_runner(keyspace);
  keyspace.refresh_time();
  state_dump state = dump_state([&](const test_command& command) {
    const auto& args = command.args;
    if (args[0] == "GET" && is_too_long(run_command, args[1]))
      return run_command({"BITCOUNT", args[1]});
    std::vector<std::string> texts = run_command(command);
    if (args[0] == "ZRANGE") // As in Redis, only a large set keeps the sign of a zero.
      std::ranges::replace(texts, std::string{"-0"}, std::string{"0"});
    return texts;
  });
  keyspace.finish_work();
  return state;
}

void exercise_all_keys(keyspace_directory& keyspace) {
  const command_runner run_command = make_direct_runner(keyspace);
  keyspace.refresh_time();
  for (int db = 0; db < dumped_databases; ++db) {
    run_command({"SELECT", std::to_string(db)});
    for (const std::string& name : run_command({"KEYS", "*"})) {
      if (is_too_long(run_command, name))
        continue;
      const std::string type = run_command({"TYPE", name}).at(0);
      for (const test_command& command : parse_commands("DUMP K; MEMORY USAGE K; PTTL K", name))
        run_command(command);
      for (const sample& key_sample : samples)
        if (key_sample.type == type)
          std::ranges::for_each(parse_commands(key_sample.mutate_script, name), run_command);
    }
  }
  keyspace.finish_work();
  verify_no_failures(keyspace);
}

void verify_no_failures(keyspace_directory& keyspace) {
  const statistics& stats = keyspace.stats();
  verify(stats.restarts == 0 && !stats.errors.contains("CRASHED"), "no command throws");
}

std::string join_buffer(const output_buffer& bytes) {
  std::string result;
  for (const std::string_view piece : bytes.get_chunks())
    result += piece;
  return result;
}

} // namespace troupe::fuzz
