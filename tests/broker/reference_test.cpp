#include "broker/commands/families.hpp"
#include "broker/config/options.hpp"
#include "support/catch.hpp"
#include "support/test_files.hpp"
#include "support/test_settings.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace troupe::reference_test {
namespace {

std::string escape_table_cell(std::string_view text) {
  return absl::StrReplaceAll(std::string{text}, {{"|", "\\|"}, {"*", "\\*"}});
}

std::string render_command_page() {
  std::string page =
      "# Commands\n\nGenerated from the command table. Options, replies and errors are those of "
      "Redis 7.4, except as\n[compatibility.md](compatibility.md) says.\n";
  std::vector<std::string_view> groups;
  for (const command_entry& spec : get_all_commands().commands())
    if (std::ranges::count(groups, spec.group) == 0)
      groups.push_back(spec.group);
  for (const std::string_view group : groups) {
    page += fmt::format("\n## {}\n\n| Command | What it does |\n|---|---|\n", group);
    for (const command_entry& spec : get_all_commands().commands())
      if (spec.group == group && spec.handler != nullptr)
        page += fmt::format("| `{}{}{}` | {} |\n", spec.name, spec.syntax.empty() ? "" : " ",
                            escape_table_cell(spec.syntax), escape_table_cell(spec.summary));
  }
  return page;
}

std::string render_option_page() {
  std::string page =
      "# Options\n\nGenerated from the option table. Give one as `--name value` at start, read it "
      "with `CONFIG GET`, and\nchange it with `CONFIG SET` if it is marked live. Sizes take "
      "Redis's "
      "units, such as `64mb`.\n\n| Option | Default | Live | Meaning |\n|---|---|---|---|\n";
  for (const option& spec : get_all_options()) {
    const std::string value = spec.value.get({});
    page += fmt::format(
        "| `{}`{} | {} | {} | {} |\n", spec.name,
        spec.alias.empty() ? "" : fmt::format(" or `{}`", spec.alias),
        spec.name == "maxmemory"             ? "80% of memory"
        : spec.name == "script-memory-limit" ? "1 GB, or an eighth of memory if less"
                                             : fmt::format("`{}`", value.empty() ? "\"\"" : value),
        spec.settable == option::phase::at_runtime ? "yes" : "no", escape_table_cell(spec.summary));
  }
  return page;
}

TEST_CASE("the reference pages match the command and option tables", "[reference]") {
  for (const auto& [name, page] : {std::pair{"commands.md", render_command_page()},
                                   std::pair{"options.md", render_option_page()}}) {
    const auto path = get_source_path(fmt::format("docs/{}", name));
    if (get_env_or("TROUPE_WRITE_DOCS", "") == "1")
      std::ofstream{path} << page;
    INFO("to rewrite docs/" << name << ", run this test with TROUPE_WRITE_DOCS=1");
    const bool is_current = read_file_contents(path) == page;
    CHECK(is_current);
  }
}

} // namespace
} // namespace troupe::reference_test
