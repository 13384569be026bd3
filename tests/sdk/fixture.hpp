#pragma once

#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_files.hpp"

#include <troupe/sdk.hpp>

namespace troupe {

inline std::string get_url(const server_process& server) {
  return "troupe://127.0.0.1:" + std::to_string(server.port());
}

/// A real server, a client and a queue.
struct sdk_fixture {
  void wait_for_state(const std::string& id, const std::string& state) const {
    wait_until("job " + id + " to be " + state, [&] { return mail.get(id)->state == state; });
  }
  std::int64_t count_jobs(const char* state) const { return mail.stats().at(state).integer(); }

  server_process server;
  sdk::client client{get_url(server)};
  sdk::queue mail{client, "mail"};
};

} // namespace troupe
