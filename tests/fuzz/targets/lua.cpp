// The Lua libraries. In `lua`, each part of an input is a call of any function with any values. In
// `lua-data`, a fixed script gives the input to one of the functions that parse.

#include "fuzz/harness/input_reader.hpp"
#include "fuzz/harness/lua_runner.hpp"
#include "fuzz/target.hpp"
#include "store/base/random.hpp"

namespace troupe::fuzz {

namespace {

/// `a` and `b` hold the results of the previous call, and `t` is a table that all calls share.
constexpr std::string_view lua_values =
    "'abc'|1|t|a|b|2|0|-1|3|nil|true|false|''|' 0x1p4 '|0.5|-0.0|255|1e3|1e5|2^31|-2^31|2^31-1|"
    "2^32|2^53|2^63|-2^63|1e308|1/0|-1/0|0/0|#t|#t<<61|~(#t<<61)|#t-#t|(#t/#t//1>>0)<<63|"
    "~((#t/#t//1>>0)<<63)|_G|string|cjson.null|'%d %s'|'%5.2f%q%c'|'(a*)(.-)%f[%w]%b()'|'%1%0'|"
    "'>I2c0s'|'[1,{\"a\":null}]'|('x'):rep(5000)|unpack(t)|{}|{3,1,2}|{[1e9]=1}|{[-1]=1,[0.5]=t}|"
    "{err=a}|{ok=a}|{map=t}|{set=t}|{double=a}|{big_number=a}|"
    "{verbatim_string={format=a,string=b}}|function(...) return ... end|"
    "function() return true end|function(x, y) return x < y end|function() error(a) end|"
    "function() t[#t]=nil collectgarbage() end|function() t[#t+1]=t return a end|"
    "coroutine.create(function(...) coroutine.yield(...) end)|coroutine.yield";
constexpr std::string_view lua_metamethods[] = {
    "__index", "__newindex", "__len",  "__lt",    "__tostring", "__call",
    "__gc",    "__concat",   "__mode", "__pairs", "__close",    "__metatable"};
constexpr std::string_view lua_operators[] = {"..", "%", "+", "/", "^", "<", "=="};

class script_generator {
public:
  void add_call(input_reader input) {
    const std::string& function = input.pick_from(get_lua_functions());
    source += fmt::format("_, a, b = pcall(function() return {}({}) end)\n", function,
                          generate_values(input, 0));
  }

  std::string source = "local t, a, b, _ = {'x', 2, 3, 4.5}, 'abc', 1\n";
  /// Passed as ARGV, so that they need no quoting.
  std::vector<std::string_view> texts;

private:
  static constexpr int max_depth = 4;

  std::string generate_values(input_reader& input, int depth) {
    std::string list;
    for (std::size_t remaining = (input.read_below(6) + 1) % 6; remaining > 0; --remaining)
      list += generate_value(input, depth) + (remaining > 1 ? ", " : "");
    return list;
  }

  std::string generate_value(input_reader& input, int depth) {
    static const std::vector<std::string_view> literals = split(lua_values, "|");
    const std::size_t form = depth < max_depth ? input.read_below(16) : 0;
    if (form < 10)
      return std::string{input.pick_from(literals)};
    if (form < 12) {
      texts.push_back(input.read_bytes(input.read_below(16)));
      return fmt::format("ARGV[{}]", texts.size());
    }
    if (form == 12)
      return "{" + generate_values(input, depth + 1) + "}";
    if (form == 13) {
      const std::string& function = input.pick_from(get_lua_functions());
      return fmt::format("{}({})", function, generate_values(input, depth + 1));
    }
    const std::string first = generate_value(input, depth + 1);
    const std::string second = generate_value(input, depth + 1);
    return form == 14 ? fmt::format("({}){}({})", first, input.pick_from(lua_operators), second)
                      : fmt::format("setmetatable({}, {{{} = {}}})", first,
                                    input.pick_from(lua_metamethods), second);
  }
};

bool run_lua_calls(std::string_view input) {
  script_generator script;
  for (const std::string_view part : split(input, part_separator))
    script.add_call(input_reader{part});
  return run_lua(script.source + "return {a, b}", script.texts);
}

input_list make_lua_call_seeds() {
  random_source random{1};
  input_list seeds;
  for (std::size_t function = 0; function < get_lua_functions().size(); ++function) {
    std::string& seed = seeds.emplace_back();
    for (const std::size_t size : {0, 8, 8, 16})
      seed += (seed.empty() ? "" : part_separator) + static_cast<char>(function) +
              make_random_bytes(random, size);
  }
  return seeds;
}

using namespace std::string_view_literals;

/// A script and an example of its ARGV, with a tab between the values.
constexpr std::pair<std::string_view, std::string_view> parsing_scripts[] = {
    {"return cjson.encode(cjson.decode(ARGV[1]))",
     R"({"a":[1,-2.5e3,true,null,"\ud83d\ude00\n"],"b":{},"c":NaN})"},
    {"return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))",
     "\x93\x01\xa1z\x82\xa1k\xcb\x40\x04\0\0\0\0\0\0\xd0\x80\xc3\xc4\x01z"sv},
    {"return {cmsgpack.unpack_limit(ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]))}",
     "\x01\x02\x91\x03\t2\t1"},
    {"local values = {struct.unpack(ARGV[1], ARGV[2], tonumber(ARGV[3]))}"
     "return {struct.pack(ARGV[1], unpack(values)), pcall(struct.size, ARGV[1])}",
     ">!4bHi3<I8fdxc2\t0123456789012345678901234567890123456789\t1"},
    {"return {struct.unpack(ARGV[1], ARGV[2])}", "Bc0s\t\x02xyz\0"sv},
    {"return {string.find(ARGV[1], ARGV[2], tonumber(ARGV[3]))}",
     "key = (a(b)) end\t^(%w+)%s-=%s*(%b())()[^%d-f]?\t1"},
    {"return {string.gsub(ARGV[1], ARGV[2], ARGV[3])}", "one two two\t%f[%a](%a+) %1$\t<%1%%%0>"},
    {"local all = {} for a, b in ARGV[1]:gmatch(ARGV[2]) do all[#all + 1] = {a, b} end return all",
     "a=1, b=2\t(%w*)=(.-)"},
    {"return string.format(ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[3], 65, -1)",
     "%-9.3q %+08.2f %5s %c %#x\ta\"b\t1e10"},
    {"return {tonumber(ARGV[1]), tonumber(ARGV[1], ARGV[2]), bit.tohex(ARGV[1], ARGV[2])}",
     " 0x1F \t16"},
    {"return assert(loadstring(ARGV[1]))(1, 2)",
     "local function f(...) return arg.n, #'\\65\\z' end --[[x]] for i = 1, 0x3 do end "
     "return {f(...), [==[a]==] .. 1e2 % 7, {err = 'E x'}, redis.call('GET', 1.5)}"},
    {"return {redis.error_reply(ARGV[1]), redis.status_reply(ARGV[1]), {double = ARGV[2] + 0}, "
     "{big_number = ARGV[2]}, {verbatim_string = {format = ARGV[1], string = ARGV[2]}}}",
     "-MINE it\r\nfailed\t12"},
};

bool run_lua_data(std::string_view bytes) {
  input_reader input{bytes};
  const std::string_view script = input.pick_from(parsing_scripts).first;
  const std::string padding(input.read_below(3), ' '); // The source's length selects the protocol.
  return run_lua(padding + std::string{script}, split(input.read_remaining(), "\t"));
}

input_list make_lua_data_seeds() {
  input_list seeds;
  for (const auto& [script, example] : parsing_scripts)
    seeds.push_back(std::string(2, static_cast<char>(seeds.size())).append(example));
  return seeds;
}

} // namespace

const target lua_target{"lua", run_lua_calls, make_lua_call_seeds};
const target lua_data_target{"lua-data", run_lua_data, make_lua_data_seeds};

} // namespace troupe::fuzz
