#include "broker/commands/families.hpp"
#include "broker/commands/server/info_sections.hpp"
#include "broker/commands/server/services_dependency.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace info_family {
namespace {

class text_sink final : public info_sink {
public:
  void begin_section(std::string_view title) override {
    text_ += fmt::format("{}# {}\r\n", text_.empty() ? "" : "\r\n", title);
  }
  const std::string& get_text() const { return text_; }

private:
  void write_field(std::string_view name, std::string_view value) override {
    text_.append(name).append(":").append(value).append("\r\n");
  }

  std::string text_;
};

void get_info(command_context& context, const server_services& services, const client& caller,
              arguments section_names) {
  text_sink sink;
  collect_info(sink, services, context.modules, &caller, section_names);
  context.reply.write_text(sink.get_text());
}

constexpr command_spec commands[] = {
    command_spec{"INFO",
                 "[section ...]",
                 flag::connection | flag::allow_in_script | flag::idempotent,
                 {},
                 "Reports the server's state and counters.",
                 run<get_info>}
        .with_categories(category::dangerous),
};

} // namespace
} // namespace info_family

command_list get_info_commands() {
  return info_family::commands;
}

} // namespace troupe
