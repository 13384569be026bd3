#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"

#include <algorithm>

namespace troupe::cli {
namespace {

exit_code run_command_line(const std::vector<std::string>& argv) {
  bool json = std::ranges::count(argv, "--json") > 0;
  const auto report_error = [&](exit_code status, std::string_view code,
                                const std::exception& error) {
    print_error(json, code, error.what());
    return status;
  };
  try {
    const auto parsed = parse_command_line(argv);
    if (const auto* status = std::get_if<exit_code>(&parsed))
      return *status;
    const auto& args = std::get<invocation>(parsed);
    json = args.json;
    return args.subcommand(args);
  } catch (const sdk::connection_error& error) {
    return report_error(exit_code::unreachable, error.code(), error);
  } catch (const sdk::outcome_unknown& error) {
    return report_error(exit_code::outcome_unknown, error.code(), error);
  } catch (const sdk::error& error) {
    return report_error(exit_code::failed, error.code(), error);
  } catch (const std::invalid_argument& error) {
    return report_error(exit_code::invalid_input, "USAGE", error);
  } catch (const std::exception& error) {
    return report_error(exit_code::failed, "FAILED", error);
  }
}

} // namespace
} // namespace troupe::cli

int main(int argc, char** argv) {
  return static_cast<int>(troupe::cli::run_command_line({argv + 1, argv + argc}));
}
