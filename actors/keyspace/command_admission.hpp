#pragma once

#include "store/command/command_table.hpp"

namespace troupe {

class session;

/// How a request has reached the keyspace.
enum class request_origin : std::uint8_t {
  connection,
  /// A queued command that EXEC runs.
  transaction,
  /// A call that the running script makes.
  script,
  /// A blocked command that runs again.
  unblocked,
  /// A CAF message from an actor in this process.
  embedded,
};

/// Decides whether a request may run. The server implements it as `admission_pipeline`.
class command_admission {
public:
  virtual ~command_admission() = default;

  /// Whether the request must wait, to be asked about again later.
  virtual bool must_wait(request_origin origin, session& caller, const command_entry& spec,
                         arguments args) = 0;
  virtual std::expected<void, error> admit(request_origin origin, session& caller,
                                           const command_entry& spec, arguments args) = 0;
};

} // namespace troupe
