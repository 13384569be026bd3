#include "fuzz/harness/lua_runner.hpp"

#include "broker/protocol/reply_writer.hpp"
#include "fuzz/harness/reply_frames.hpp"
#include "fuzz/harness/sample_keys.hpp"
#include "scripting/sandbox.hpp"

#include <spdlog/spdlog.h>

namespace troupe::fuzz {

namespace {

/// Replies to a call with its arguments. Each argument's size selects its reply type.
class echoing_host final : public script_host {
public:
  void call(arguments args, reply_sink& reply) override {
    args.size() % 2 == 0 ? reply.begin_map(args.size() / 2) : reply.begin_array(args.size());
    for (const std::string_view arg : args)
      echo_argument(arg, reply);
  }
  std::expected<bool, error> is_permitted(arguments args) const override { return args.size() > 1; }
  std::expected<void, error> check_interrupt(std::chrono::milliseconds /*elapsed*/) override {
    return ++check_count_ < max_check_count
               ? std::expected<void, error>{}
               : error{fmt::format("the script reached max_check_count {}", max_check_count)};
  }

private:
  static constexpr int max_check_count = 10;

  static void echo_argument(std::string_view arg, reply_sink& reply) {
    switch (arg.size()) {
    case 0:
      return reply.write_null();
    case 1:
      return reply.write_integer(arg[0]);
    case 2:
      return reply.write_double(arg[0] / 3.0);
    case 4:
      return reply.write_status(arg);
    case 5:
      return reply.write_error_reply(error{arg});
    default:
      return reply.write_bulk(arg);
    }
  }

  int check_count_ = 0;
};

/// Scripts cannot leave state in the sandbox, so all inputs share one.
sandbox& get_shared_sandbox() {
  static sandbox lua{"7.4.0", 1};
  lua.set_memory_limit(std::size_t{1} << 20);
  spdlog::set_level(spdlog::level::off);
  return lua;
}

std::expected<void, error> run_source(std::string_view source, arguments values,
                                      reply_sink& reply) {
  sandbox& lua = get_shared_sandbox();
  callable script{.name = "fuzz"};
  script.code = TRY(lua.compile(source));
  echoing_host host;
  return lua.run(script, {}, values, host, reply);
}

} // namespace

bool run_lua(std::string_view source, std::span<const std::string_view> values) {
  reply_writer writer;
  writer.set_format(static_cast<wire_format>(source.size() % 3));
  const bool is_native = writer.format() == wire_format::native;
  if (is_native)
    writer.native().begin_reply(1);
  const std::size_t start = writer.sink().position();
  const std::expected<void, error> result = run_source(source, values, writer.sink());
  if (!result) {
    writer.sink().rewind(start);
    writer.sink().write_error_reply(result.error());
  }
  const std::string bytes = join_buffer(writer.output());
  verify((is_native ? read_native_frames : read_resp_frames)(bytes).size() == 1,
         "a script gives one reply", bytes);
  return bool{result};
}

const std::vector<std::string>& get_lua_functions() {
  static const std::vector<std::string> names = [] {
    reply_builder reply;
    verify(bool{run_source(R"(
      local names = {}
      for name, value in pairs(_G) do
        if type(value) == 'function' then names[#names + 1] = name end
        for inner, part in pairs(type(value) == 'table' and name ~= '_G' and value or {}) do
          if type(part) == 'function' then names[#names + 1] = name .. '.' .. inner end
        end
      end
      table.sort(names)
      return names)",
                           {}, reply)},
           "the libraries can be listed");
    std::vector<std::string> function_names;
    for (const reply_value& name : reply.take().elements)
      function_names.push_back(name.text);
    return function_names;
  }();
  return names;
}

} // namespace troupe::fuzz
