#pragma once

#include "support/test_reply.hpp"

#include <fmt/core.h>

namespace troupe {

/// One item of JOB.TAKE's reply.
struct taken_job {
  explicit taken_job(const test_reply& reply)
      : queue(reply.items.at(0).text), id(reply.items.at(1).text),
        token(reply.items.at(2).integer()), attempt(reply.items.at(3).integer()),
        payload(reply.items.at(4).text), lease_ms(reply.items.at(5).integer()) {}

  /// Formats a worker command for this delivery, such as `JOB.ACK`.
  std::string format_command(std::string_view verb, std::string_view rest = {}) const {
    return fmt::format("JOB.{} {} {} {}{}{}", verb, queue, id, token, rest.empty() ? "" : " ",
                       rest);
  }

  std::string queue;
  std::string id;
  std::int64_t token;
  std::int64_t attempt;
  std::string payload;
  std::int64_t lease_ms;
};

} // namespace troupe
