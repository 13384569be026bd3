#include "support/catch.hpp"
#include "support/test_server.hpp"

namespace troupe::language_test {

namespace {

using cases = std::initializer_list<std::pair<const char*, std::string_view>>;

struct lua_server : test_server {
  using test_server::test_server;

  /// Each expression's values, as `tostring` writes them, joined by commas.
  void check_values(cases expressions) {
    for (const auto& [expression, text] : expressions) {
      CAPTURE(expression);
      const std::string script = std::string{"return (function(...) local t = {} for i = 1, "
                                             "select('#', ...) do t[i] = tostring((select(i, ...)))"
                                             " end return table.concat(t, ',') end)("} +
                                 expression + ")";
      CHECK(client.call({"EVAL", script, "0"}).text == text);
    }
  }

  void check_errors(cases scripts) {
    for (const auto& [script, part] : scripts) {
      const test_reply reply = client.call({"EVAL", script, "0"});
      CAPTURE(script, reply.text);
      CHECK(reply.is_error());
      CHECK(reply.text.contains(part));
    }
  }

  test_client client = connect();
};

} // namespace

TEST_CASE("numbers are Lua 5.1's doubles, in arithmetic and as text", "[lua]") {
  lua_server{}.check_values({
      {"'job:' .. 12/4, 3 * 1.0, '6' * '7', 2^31", "job:3,3,42,2147483648"},
      {"string.format('%s %d %03d %x', 9/3, 2.9, '7', 16.5)", "3 2 007 10"},
      {"2/3, 1e14, 99999999999999, 1e100", "0.66666666666667,1e+14,99999999999999,1e+100"},
      {"4611686018427387904 * 4 > 0, 7 % 0 ~= 7 % 0", "true,true"},
      {"tonumber('0x1F'), tonumber('z', 36), tonumber('1.5', 10), tonumber('1x')", "31,35,1.5,nil"},
      {"math.max('9', '10'), math.floor(-0.5), math.pow(3, 2), math.modf(2.25)", "10,-1,9,2,0.25"},
      {"('hello'):sub(1.9, 5/2), ('x'):rep(2.5), (''):rep(1e18)", "he,xx,"},
      {"redis.call('ECHO', 2^53), redis.call('ECHO', 0.1 + 0.2)",
       "9007199254740992,0.30000000000000004"},
      {"'shard:' .. -10 % 5, -7 % 5, 7 % -5, 1e18 % 7, math.fmod(-7, 5), math.fmod(1e18, 7)",
       "shard:0,3,-3,0,-2,1"},
      {"redis.call('INCRBY', 'n', math.ceil(-0.5))", "0"},
      {"tonumber('8000000000000000', 16), tonumber(' 0x1f ', 16), tonumber('12', 2)",
       "9.2233720368548e+18,31,nil"},
      {"string.format('%d%% %q %3s', 1, 5, 6)", R"(1% "5"   6)"},
  });
  lua_server{}.check_errors({{"string.format('job:%s', redis.call('GET', 'id'))", "got boolean"}});
}

TEST_CASE("Lua 5.1's syntax and library names work", "[lua]") {
  lua_server{}.check_values({
      {R"(({goto = 1}).goto, '\/\x41\65', [[\q]])", R"(1,/x41A,\q)"},
      {"(function(a, ...) return arg.n, arg[2] end)(1, 2, 3)", "2,3"},
      {"table.getn({1, 2}), table.maxn({[7] = 1}), unpack({1, 2, 3}, 2)", "2,7,2,3"},
      {"loadstring('return 6 * 7')(), _VERSION", "42,Lua 5.1"},
      {"(function(t) table.sort(t) table.insert(t, 1, 0) table.remove(t) return unpack(t) end)"
       "({3, 1, 2})",
       "0,1,2"},
      {"xpcall(function() error('x', 0) end, function(e) return e .. '!' end)", "false,x!"},
      {"coroutine.wrap(function(n) coroutine.yield(n + 1) end)(1)", "2"},
      {"pcall(coroutine.wrap(function() error('x', 0) end))", "false,x"},
  });
}

TEST_CASE("patterns match as in Lua 5.1", "[lua]") {
  lua_server{}.check_values({
      {"('bull:mail:17'):match('^(.-):(.*):(%d+)$')", "bull,mail,17"},
      {"('a.b'):find('.', 1, true)", "2,2"},
      {"('a.b'):find('()%.(b?)', -2)", "2,3,2,b"},
      {"('one two'):gsub('%w*', 'x')", "xx xx,4"},
      {"('abc'):gsub('^(.)', '%1%0%%')", "aa%bc,1"},
      {"('a b'):gsub('%a', {a = 1})", "1 b,2"},
      {"('abc'):gsub('.', string.upper, 2)", "ABc,2"},
      {R"(('f(a(b))c'):match('%b()'), ('a\0b'):find('%z'))", "(a(b)),2,2"},
      {"('to the'):find('%f[%a]%a+', 2)", "4,6"},
      {"('xaab'):match('(.)%1'), ('a]-z'):match('[]-]+'), ('aZ9'):match('[^%l0-8]+')", "a,]-,Z9"},
      {"('k=v'):gmatch('(%w)=(%w)')()", "k,v"},
  });
  lua_server{}.check_errors({{"string.find('a', '[a')", "missing ']'"},
                             {"string.find('a', 'a%')", "ends with '%'"},
                             {"string.match('a', '(a')", "unfinished capture"},
                             {"string.gsub('a', 'a', '%2')", "invalid capture index"}});
}

TEST_CASE("cjson, cmsgpack, struct and bit produce the same bytes as Redis", "[lua]") {
  lua_server server;
  server.check_values({
      {R"(cjson.encode({1, 2.5, 'a/\n\127', {}, cjson.null, [7] = true}))",
       R"([1,2.5,"a\/\n\u007f",{},null,null,true])"},
      {R"(cjson.decode('"\255\\u00e9"'):byte(1, -1))", "255,195,169"},
      {R"('n' .. cjson.decode('{"a":[1,{"b":5.0e1}]}').a[2].b)", "n50"},
      {"#cjson.decode('[' .. ('0,'):rep(199) .. '0]')", "200"},
      {"cmsgpack.pack(300, 0.5, {a = true}):byte(1, -1)", "205,1,44,202,63,0,0,0,129,161,97,195"},
      {"cmsgpack.pack(2^64, 2^63):byte(1, -1)", "202,95,128,0,0,202,95,0,0,0"},
      {"cmsgpack.pack(2^63 + 2^11):byte(1, -1)", "203,67,224,0,0,0,0,0,1"},
      {R"(cmsgpack.unpack_one('\1\2', 0))", "1,1"},
      {"cmsgpack.unpack(cmsgpack.pack({x = {1e12, -3}})).x[1] .. ''", "1000000000000"},
      {"struct.unpack('>hsBc0', struct.pack('>hsBc0', -2, 'a', 2, 'bc'))", "-2,a,bc,8"},
      {"struct.size('!4bi'), bit.tohex(bit.bnot(0), -4), bit.lshift(1, 31), bit.band(2^32 + 3, 6)",
       "8,FFFF,-2147483648,2"},
  });
  server.check_errors({{"cjson.decode('[1,')", "Expected"},
                       {"cjson.decode(('['):rep(1e5))", "too many nested"},
                       {"cjson.encode({[100] = 1})", "sparse"},
                       {"local t = {} t[1] = t cjson.encode(t)", "excessive nesting"},
                       {R"(cmsgpack.unpack('\221\255\255\255\255'))", "Missing bytes"},
                       {R"(cmsgpack.unpack(('\145'):rep(1e5)))", "too many nested"},
                       {"struct.unpack('i', 'ab')", "too short"}});
}

TEST_CASE("a script cannot escape the sandbox or leave state for the next script", "[lua]") {
  lua_server server;
  server.check_errors({{"return io", "nonexistent global"},
                       {"return debug", "nonexistent global"},
                       {"os.exit()", "nil value"},
                       {"assert(loadstring(string.dump(function() end)))", "binary chunk"},
                       {"x = 1", "readonly"},
                       {"_ENV = {}", "readonly"},
                       {"rawset(redis, 'call', 1)", "readonly"},
                       {"table.insert(string, 1)", "readonly"},
                       {"setmetatable(math, nil)", "readonly"},
                       {"getmetatable('').__index.len = 1", "readonly"},
                       {"select(2, pairs(_G)).x = 1", "readonly"},
                       {"collectgarbage('stop')", "invalid option"}});
  server.check_values({
      {"cjson.encode_number_precision(2), cjson.encode(1.234)", "2,1.2"},
      {"cjson.encode(1.234)", "1.234"},
      {"type(setmetatable({}, {__gc = function() redis.call('SET', 'k', 1) end}))", "table"},
      {"collectgarbage(), redis.call('EXISTS', 'k')", "0,0"},
  });
}

TEST_CASE("a script's memory, recursion and reply are bounded", "[lua]") {
  lua_server server{{"script-memory-limit", "32mb"}};
  server.check_errors({
      {"local s = 'x' while true do s = s .. s end", "not enough memory"},
      {"local t = {} for i = 1, 60 do t = {t, t} end return t", "not enough memory"},
      {"local t = {('x'):rep(999)} for i = 1, 60 do t = {t, t} end cjson.encode(t)",
       "not enough memory"},
      {"local function f() string.gsub('a', 'a', f) end f()", "overflow"},
      {"string.find(('a'):rep(5000), ('a?'):rep(5000))", "too complex"},
  });
  CHECK(server.client.call({"EVAL", "local function f() return 1 + f() end f()", "0"}).is_error());
  CHECK(server.client({"EVAL", "local t = {} t[1] = t return t", "0"}).contains("stack limit"));
  server.check_values({{"#('x'):rep(1e6)", "1000000"}});
}

} // namespace troupe::language_test
