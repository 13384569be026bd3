#pragma once

#include "broker/config/directive.hpp"

namespace troupe {

struct access_options {
  bool grants_all_channels() const { return acl_channels_default == "allchannels"; }

  /// The password of the default user, unless a `user` directive declares that user.
  std::string password;
  std::string acl_file;
  std::string acl_channels_default = "resetchannels";
  std::int64_t acl_log_length = 128;
  /// The `user` lines of the configuration.
  std::vector<directive> users;
};

} // namespace troupe
