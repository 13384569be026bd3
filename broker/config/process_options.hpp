#pragma once

#include <map>
#include <string>

namespace troupe {

/// Process-level settings, and the source of the configuration.
struct process_options {
  bool daemonize = false;
  std::string supervised = "no";
  std::string pid_file;
  std::string log_file;
  std::string log_format = "text";
  bool hide_names_from_log = false;
  bool syslog = false;
  std::string syslog_name = "troupe";
  std::string syslog_facility = "local0";

  /// An absolute path, or empty if there is none.
  std::string config_file;
  /// The values set for Redis directives that have no effect here.
  std::map<std::string, std::string, std::less<>> no_op_values;
};

} // namespace troupe
