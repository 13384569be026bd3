#pragma once

#include "bench/load/loads.hpp"
#include "bench/load/request_batch.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace troupe {

/// The encoded requests of a load's steps, with placeholders, and their expected replies.
struct command_cycle {
  explicit command_cycle(const load_options& options) {
    constexpr std::string_view arrow = " -> ";
    const auto encode_request =
        options.protocol == wire_protocol::native ? encode_native_request : encode_resp_request;
    for (const auto& step : options.steps) {
      const auto arrow_offset = step.rfind(arrow);
      if (arrow_offset == std::string::npos)
        throw std::invalid_argument(
            fmt::format("step '{}' does not have the form 'COMMAND -> REPLY'", step));
      requests += encode_request(step.substr(0, arrow_offset), options.value_bytes);
      replies.push_back(step.substr(arrow_offset + arrow.size()));
    }
    if (options.depth % replies.size() != 0)
      throw std::invalid_argument(fmt::format("--depth {} is not a multiple of the step count {}",
                                              options.depth, replies.size()));
  }

  std::string requests;
  std::vector<std::string> replies;
};

} // namespace troupe
