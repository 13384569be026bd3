#include "fuzz/harness/argument_values.hpp"

#include "fuzz/harness/input_reader.hpp"

#include <map>

namespace troupe::fuzz {

namespace {

/// Space-separated argument names, and their values separated by `|`.
constexpr std::pair<std::string_view, std::string_view> values_by_argument[] = {
    {"", "1|0|2|3|-1|5|10|-2|100|1000|-100"},
    {"member member1 member2 field element pivot consumer producer name channel shardchannel "
     "value payload bytes message prefix arg",
     "a|b|c|d|1|2|e|70000|1.5||g|__redis__:invalidate"},
    {"group", "g|a"},
    {"id last-id lastid max-deleted-id", "1-1|a|2-0|b|0|c|>|d|3-0|@1|$|4-*|1-2|+|9999999999999|"
                                         "18446744073709551615-18446744073709551615"},
    {"start stop end min max threshold", "0|-1|-|+|1|2|-inf|+inf|(1|[a|(c|1-1|(2-0|-3|100"},
    {"score increment weight", "1|2|0|-1|1.5|inf|-inf|1e308|-0"},
    {"timeout", "1|0|0.01|100"},
    {"ms milliseconds base ttl-milliseconds min-idle-time", "1000|0|1|100|60000|3153600000000"},
    {"unix-seconds", "1700000030|1700000000|1|4102444800"},
    {"unix-ms unix-milliseconds unix-time-milliseconds",
     "1700000030000|1700000000000|1|4102444800000"},
    {"token", "1700000000002|1700000000003|1700000000001|1700000000004|1700000000005|1"},
    {"state", "ready|active|blocked|delayed|done|dead|cancelled|expired"},
    {"expression", "* * * * *|*/7 * * * * *|@daily|0 0 29 2 *|30 2 * 3 SUN"},
    {"zone", "UTC|Europe/Paris|Australia/Lord_Howe"},
    {"pattern", "*|a*|?|[a-c]*|*e*|__key*|#|hash->a|string*|nosort"},
    {"longitude latitude", "15|37|13.4|38|0|-180|180|85.05112878|-85.05112878"},
    {"radius width height", "200|0|1|20000|1e9"},
    {"encoding", "u8|i8|u1|i1|u63|i64|i13"},
    {"offset", "0|1|7|8|#1|4095|65535|65536|524288|600000|-1"},
    {"type", "string|list|hash|set|zset|stream|queue|normal|pubsub"},
    {"protover", "3|2"},
    {"username password", "a|default|b"},
    {"rule", "on|off|nopass|>a|~*|%R~l*|&a*|+@all|-@write|+get|-client|(~s* +@read)|reset"},
    {"category section event", "all|everything|keyspace|read|queues|command|memory"},
    {"command", "GET|SORT|EVAL|XREAD|ZUNIONSTORE|JOB.ADD|MIGRATE|GEORADIUS"},
    {"function library", "f|g"},
    {"script", "return redis.call(unpack(ARGV))|return {KEYS, ARGV, 1.5, false, {err = ARGV[1]}}|"
               "redis.setresp(3) return redis.pcall('HGETALL', 'hash')|"
               "redis.call('LPUSH', 'list', 1) redis.call('DEL', KEYS[1]) error(ARGV[1])|"
               "#!lua flags=no-writes\nreturn {ok = ARGV[1]}"},
    {"library-source",
     "#!lua name=f\nredis.register_function('f', function(k, a) return redis.call(unpack(a)) end)|"
     "#!lua name=g\nredis.register_function{function_name = 'g', callback = function(k) return k "
     "end, flags = {'no-writes'}}"},
    {"setting", "maxmemory-policy|notify-keyspace-events|list-max-listpack-size|timeout|"
                "hash-max-listpack-entries|zset-max-listpack-value|set-max-intset-entries|"
                "stream-node-max-bytes|hll-sparse-max-bytes|slowlog-log-slower-than|lfu-decay-time|"
                "lfu-log-factor|latency-monitor-threshold|tracking-table-max-keys|requirepass|"
                "maxmemory-clients|slowlog-max-len|acllog-max-len|maxmemory-samples"},
};

constexpr std::string_view edge_case_numbers =
    "9223372036854775807|-9223372036854775808|9223372036854775806|-9223372036854775807|"
    "9223372036854775808|18446744073709551615|4611686018427387904|-4611686018427387904|"
    "9223372036854775|9223372036854|9223370336854775807|9007199254740993|281474976710656|"
    "4294967296|-4294967296|4294967295|2147483648|2147483647|-2147483648|65536|65535|32768|4096|"
    "256|255|128|127|64|63|0|-1|-0|+1|01| 1|1e3|0x10|1e-320|1e400|1.7976931348623157e308|nan|inf|"
    "-inf|(|#|#9223372036854775807|";

struct value_tables {
  value_tables() {
    for (const auto& [names, text] : values_by_argument) {
      const std::vector<std::string_view> values = split(text, "|");
      all.append_range(values);
      for (const std::string_view name : split(names, " "))
        by_name[name] = values;
    }
  }

  std::map<std::string_view, std::vector<std::string_view>> by_name;
  std::vector<std::string_view> all;
  std::vector<std::string_view> numbers = split(edge_case_numbers, "|");
};

const value_tables argument_tables;

} // namespace

value_list get_values_for(std::string_view argument) {
  return argument_tables.by_name.at(argument_tables.by_name.contains(argument) ? argument : "");
}

value_list get_all_values() {
  return argument_tables.all;
}

value_list get_edge_case_numbers() {
  return argument_tables.numbers;
}

} // namespace troupe::fuzz
