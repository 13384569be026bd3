#include "broker/app/config_check.hpp"
#include "broker/app/logging.hpp"
#include "broker/app/server.hpp"
#include "broker/app/service.hpp"
#include "broker/app/transfer.hpp"
#include "broker/config/allocator.hpp"
#include "broker/config/command_line.hpp"
#include "store/disk/repair.hpp"

#include <spdlog/spdlog.h>

#include <csignal>
#include <filesystem>
#include <random>

#include <sys/resource.h>

namespace troupe {

namespace {

void raise_descriptor_limit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

std::uint64_t make_random_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>{}(entropy);
}

std::expected<void, error> repair_data_directory(const options& settings) {
  const auto data_directory = open_data_directory(settings.dir);
  TRY(dump_link{settings}.restore_snapshot(*data_directory));
  for (const std::string& line :
       TRY(repair(*data_directory, settings.databases, make_random_seed())))
    fmt::print("{}\n", line);
  return {};
}

std::expected<void, error> check(const configuration& config) {
  for (const std::string& line : TRY(check_configuration(config)))
    fmt::print("{}\n", line);
  return {};
}

std::expected<void, error> serve(const configuration& config) {
  options settings = config.settings;
  TRY(start_logging(settings));
  service process{settings};
  TRY(process.detach());
  settings.dir = std::filesystem::absolute(settings.dir).lexically_normal();
  TRY(check_no_redis_files(settings.dir));
  raise_descriptor_limit();
  // Log rotation scripts send the first three. A file size limit is handled as a full disk.
  for (const int ignored_signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ})
    std::signal(ignored_signal, SIG_IGN);

  const system_clock time;
  server broker{std::move(settings), time, make_random_seed()};
  for (const std::string& note : config.warnings)
    spdlog::warn("{}", note);
  broker.on_ready = [&] { process.report_ready(); };
  TRY(broker.listen());
  broker.stop_on_signals();
  process.write_pid_file();
  TRY(broker.run());
  spdlog::info("Stopped");
  return {};
}

} // namespace

} // namespace troupe

int main(int count, char** args) {
  troupe::configure_allocator();
  if (const auto status = troupe::run_transfer({args, args + count}, troupe::make_random_seed()))
    return *status;
  auto parsed = troupe::parse_command_line(count, args);
  if (const int* status = std::get_if<int>(&parsed))
    return *status;
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$ %v");
  using run_mode = troupe::parsed_command_line::run_mode;
  const auto& [config, mode] = std::get<troupe::parsed_command_line>(parsed);
  const auto result = mode == run_mode::repair  ? troupe::repair_data_directory(config.settings)
                      : mode == run_mode::check ? troupe::check(config)
                                                : troupe::serve(config);
  if (!result) {
    if (mode == run_mode::serve && (!config.settings.log_file.empty() || config.settings.syslog))
      spdlog::critical("{}", result.error().message());
    fmt::print(stderr, "troupe-server: {}\n", result.error().message());
    return 1;
  }
}
