#include "broker/app/logging.hpp"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include <fcntl.h>
#include <unistd.h>

namespace troupe {

namespace {

std::string on_one_line(std::string_view message) {
  std::string line;
  for (const char byte : message)
    line += absl::ascii_iscntrl(byte) ? fmt::format("\\x{:02x}", int{byte}) : std::string{byte};
  return line;
}

std::string as_json_string(std::string_view message) {
  return nlohmann::json(message).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

template <std::string (*Escape)(std::string_view)>
class escaped_message final : public spdlog::custom_flag_formatter {
public:
  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    line.append(Escape({entry.payload.data(), entry.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<escaped_message>();
  }
};

/// In the pattern, `%v` is the message on one line and `%q` is the message as JSON.
std::unique_ptr<spdlog::formatter> format_of(const std::string& pattern) {
  auto created = std::make_unique<spdlog::pattern_formatter>();
  created->add_flag<escaped_message<on_one_line>>('v').add_flag<escaped_message<as_json_string>>(
      'q');
  created->set_pattern(pattern);
  return created;
}

bool append_to_file(const std::string& path, std::string_view text) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
  const bool written =
      descriptor >= 0 && ::write(descriptor, text.data(), text.size()) == std::ssize(text);
  if (descriptor >= 0)
    ::close(descriptor);
  return written;
}

/// Opens its file for each line, so that it can be rotated with no signal.
class rotatable_file final : public spdlog::sinks::base_sink<std::mutex> {
public:
  explicit rotatable_file(std::string path) : path_(std::move(path)) {}

private:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    spdlog::memory_buf_t line;
    formatter_->format(entry, line);
    if (!append_to_file(path_, {line.data(), line.size()}))
      std::fwrite(line.data(), 1, line.size(), stderr);
  }
  void flush_() override {}

  std::string path_;
};

int syslog_facility(std::string_view name) {
  if (name.starts_with("local"))
    return LOG_LOCAL0 + (name.back() - '0') * (LOG_LOCAL1 - LOG_LOCAL0);
  return name == "daemon" ? LOG_DAEMON : LOG_USER;
}

} // namespace

std::expected<void, error> start_logging(const process_options& settings) {
  std::vector<spdlog::sink_ptr> sinks;
  if (settings.log_file.empty())
    sinks.push_back(std::make_shared<spdlog::sinks::stdout_color_sink_mt>());
  else if (append_to_file(settings.log_file, ""))
    sinks.push_back(std::make_shared<rotatable_file>(settings.log_file));
  else
    return make_error("cannot write the logfile {}: {}", settings.log_file,
                      std::generic_category().message(errno));
  sinks.back()->set_formatter(
      format_of(settings.log_format == "json"
                    ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","pid":%P,"message":%q})"
                    : "%Y-%m-%d %H:%M:%S.%e %^%l%$ %v"));
  if (settings.syslog) {
    sinks.push_back(std::make_shared<spdlog::sinks::syslog_sink_mt>(
        settings.syslog_name, LOG_PID, syslog_facility(settings.syslog_facility), true));
    sinks.back()->set_formatter(format_of("%v"));
  }
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", sinks.begin(), sinks.end()));
  return {};
}

} // namespace troupe
