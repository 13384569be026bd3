#include "differential/argument_values.hpp"

namespace troupe {
namespace {

using value_list = std::vector<std::string>;

value_list operator+(value_list left, const value_list& right) {
  left.append_range(right);
  return left;
}

const std::string max_int64_text = "9223372036854775807";
const std::string min_int64_text = "-9223372036854775808";
const value_list invalid_integers{
    "abc", "", "1.5", " 1", "1 ", "+1", "01", "-0", "9223372036854775808"};
const value_list invalid_floats{"abc", "", "nan", " 1", "1 ", "1.5x", "1e", "--1"};
const value_list invalid_ids{"abc", "", "1-", "-1", "1-2-3", "1.5", "18446744073709551616"};
const value_list invalid_deadlines = invalid_integers + value_list{"0", "-1", max_int64_text};

/// Bytes, lengths and near-numbers that a packed encoding could get wrong.
const value_list edge_case_strings{"",
                                   std::string{"\0\xff\r\n", 4},
                                   "007",
                                   "-0",
                                   " 1",
                                   max_int64_text,
                                   min_int64_text,
                                   std::string(63, 'p'),
                                   std::string(65, 'q'),
                                   std::string(128, 'r'),
                                   std::string(256, 's'),
                                   std::string(9000, 't'),
                                   std::string(70'000, 'u')};

} // namespace

const std::vector<key_pool> key_pools{
    {"string", "APPEND 1"}, {"list", "RPUSH a"},           {"hash", "HSET a 1"},
    {"set", "SADD a"},      {"zset", "ZADD 0 a"},          {"wild", "ZADD 0 a"},
    {"lex", "ZADD 0 a"},    {"stream", "XADD 3-* a 1"},    {"bits", "SETBIT 3 1"},
    {"sketch", "PFADD a"},  {"geo", "GEOADD 13.5 38.5 a"}, {"numbers", "RPUSH 1"},
};

const std::map<std::string_view, argument_kind> argument_kinds{
    {"value", {{"0", "1", "-7", "42", "2.5", "1e3", "v", "hello world"}, edge_case_strings}},
    {"member", {{"a", "b", "c", "d", "ab", "1", "2", "-3"}, edge_case_strings}},
    {"increment",
     {{"0", "1", "-1", "5", "-100"}, {max_int64_text, min_int64_text}, invalid_integers}},
    {"float", {{"1", "-2.5", "0.1", "1e3", ".5"}, {"1e20", "1e-7", "inf", "+3."}, invalid_floats}},
    {"index",
     {{"0", "0", "1", "2", "5", "100", "-1", "-1", "-2", "-5", "-100"},
      {"127", "128", "-129", "100000", "-100000", max_int64_text, min_int64_text},
      invalid_integers}},
    {"offset",
     {{"0", "1", "3", "20"}, {"300", "70000"}, invalid_integers + value_list{"-1", "536870912"}}},
    {"count", {{"1", "2", "3", "10"}, {"0", "130", "100000"}, invalid_integers + value_list{"-1"}}},
    {"signed_count", {{"1", "2", "5", "-1", "-2", "-5"}, {"0", "200", "-200"}, invalid_integers}},
    {"page", {{"1", "3", "10"}, {"100000"}, invalid_integers + value_list{"0", "-1"}}},
    {"skip", {{"0", "1", "2"}, {"130", "100000"}, invalid_integers}},
    {"take", {{"1", "2", "10", "-1"}, {"0", "-5", max_int64_text}, invalid_integers}},
    {"score",
     {{"0", "1", "2", "3", "-1", "1.5", "-2.25", "10"}, {"1e3", "+4", "5."}, invalid_floats}},
    {"wild_score",
     {{"0.1", "3.14159", "1e15", "1e17", "1e21", "1e-5", "1.5e-7", "inf", "-inf", "0"},
      {"1e308", "-1e308", "9007199254740993", "123456789012345678", "+inf", "Infinity", "-0"},
      invalid_floats + value_list{"1e999"}}},
    {"weight", {{"1", "2", "-1", "0.5"}, {"0"}, invalid_floats}},
    {"score_bound",
     {{"-inf", "-inf", "+inf", "inf", "0", "(0", "1", "(1", "2", "(3", "10", "-2.25"},
      {"(-inf", "(+inf", "1e17", "(0.1"},
      {"abc", "[1", "nan", "(nan", "1x", "((1"}}},
    {"lex_bound",
     {{"-", "-", "+", "+", "[a", "(a", "[b", "(c", "[m1", "(m3"},
      {"[", "(", "[\xff"},
      {"a", "", "-a", "+a"}}},
    {"id",
     {{"0", "3", "3-0", "3-1", "3-2", "3-3", "3-4", "3-6", "3-9"},
      {"1", "03-+1", "4"},
      invalid_ids}},
    {"new_id",
     {{"3-*", "3-*", "3-*", "3-5"}, {"0-*", "0-0", "1", "4-*"}, invalid_ids + value_list{"*-1"}}},
    {"read_id", {{"0", "0", "3-1", "3-4", "$"}, {"9"}, invalid_ids + value_list{">"}}},
    {"id_bound",
     {{"-", "-", "+", "+", "3", "3-2", "(3-1", "(3-5"},
      {"(3", "(0-0", "4"},
      invalid_ids + value_list{"(-", "("}}},
    {"group", {{"g", "g", "g", "h"}, {""}}},
    {"consumer", {{"ada", "bob"}, {"", "streams"}}},
    {"side", {{"LEFT", "RIGHT"}, {"left"}, {"UP"}}},
    {"extreme", {{"MIN", "MAX"}, {"max"}, {"MID"}}},
    {"how", {{"SUM", "MIN", "MAX"}, {"sum"}, {"MEAN"}}},
    {"timeout", {{"0.002"}, {"2e-3"}, {"abc", "", "-1", "nan", "1e100"}}},
    {"cursor", {{"0"}, {"0"}, {"abc", "1.5", "18446744073709551616"}}},
    {"glob",
     {{"*", "a*", "?", "*1", "m1?", "[a-c]", "[^a]*", "*s*:[01]", "l*"},
      {"", "\\a", "[c-a]", "[", "a\\", "**?*", "[]"}}},
    {"database", {{"0", "0", "1"}, {"15"}, invalid_integers + value_list{"-1", "16"}}},
    {"bit", {{"0", "1", "1"}, {"1"}, invalid_integers + value_list{"2", "-1"}}},
    {"bit_offset",
     {{"0", "1", "7", "8", "63", "100", "65535", "65536", "300000", "300001"},
      {"4194303", "4194304", "4194305"},
      invalid_integers + value_list{"-1", "4294967296", "#1"}}},
    {"bit_index",
     {{"0", "0", "1", "7", "9", "8191", "65536", "-1", "-1", "-2", "-9", "-70000"},
      {"37500", "300001", "4194304", "-100000000", max_int64_text},
      invalid_integers}},
    {"field",
     {{"u1", "u4", "u8", "i8", "i5", "u16", "i32", "u63", "i64"},
      {"i1", "i63"},
      {"u64", "i65", "u0", "8", "", "x8", "i+8", "U8", "I8"}}},
    {"field_offset",
     {{"0", "0", "3", "7", "#0", "#1", "#3", "65530", "300000"},
      {"4194300"},
      invalid_integers + value_list{"-1", "#", "#-1", "4294967296"}}},
    {"operand",
     {{"0", "1", "-1", "7", "100", "-100", "255", "70000", "-4000000000"},
      {max_int64_text},
      invalid_integers}},
    {"overflow", {{"WRAP", "SAT"}, {"sat"}, {"NEVER"}}},
    {"number", {{"0", "1", "2", "2.0", "10", "-3", "1e3", ".5"}, {"", " 7", "-0", "inf", "0x10"}}},
    {"lookup", {{"#", "string:*", "hash:*->a", "hash:*->b"}, {"none", "list:*", "hash:*->", "*"}}},
    {"unit", {{"km", "km", "mi", "m"}, {"FT"}, {"yd", ""}}},
    {"length",
     {{"10", "50", "120.5", "3000", "20000", "90000"},
      {"0", "1e9"},
      invalid_floats + value_list{"-1"}}},
    // The generator replaces a tilde with random digits, so that no two points are equidistant.
    {"longitude",
     {{"13.~", "13.~", "13.~", "179.~", "-179.~", "-0.~"},
      {"-180", "100.~"},
      invalid_floats + value_list{"180.1"}}},
    {"latitude",
     {{"38.~", "38.~", "38.~", "-0.~", "0.~", "-70.~"},
      {"84.~", "-84.~"},
      invalid_floats + value_list{"-85.06"}}},
    {"element", {{"~", "element:~"}, {"a much longer element than the others ~"}}},
    {"prose", {{"~", "~~~", "~~~~~~~~~~~~~~~~~~~~~~~~"}, {""}}},
    // The generator draws valid times to live itself, as no two may be equal.
    {"seconds", {.invalid_values = invalid_deadlines}},
    {"millis", {.invalid_values = invalid_deadlines}},
    {"unix_seconds", {{"9000000000", "9000000001"}, {"90000000000"}, invalid_deadlines}},
    {"unix_millis",
     {{"9000000000000", "9000000000499", "9000000000500"}, {"90000000000000"}, invalid_deadlines}},
};

} // namespace troupe
