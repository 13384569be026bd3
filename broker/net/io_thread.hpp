#pragma once

#include "actors/runtime/task_channel.hpp"

#include <atomic>
#include <cstdint>

namespace troupe {

/// An event loop that reads, parses and writes for a subset of the connections, with its task
/// channels to and from the keyspace loop. It may be the keyspace loop itself.
struct io_thread {
  io_thread(event_loop& directory_loop, event_loop& own_loop)
      : loop(own_loop), inbound(own_loop, directory_loop, true),
        outbound(directory_loop, own_loop) {}

  event_loop& loop;
  task_channel inbound;
  task_channel outbound;
  std::atomic<std::uint64_t> bytes_read{0};
  std::atomic<std::uint64_t> bytes_written{0};
};

} // namespace troupe
