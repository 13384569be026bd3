#pragma once

#include "bench/load/key_generator.hpp"
#include "bench/load/latency_histogram.hpp"
#include "bench/load/reply_scanner.hpp"

#include <memory>

namespace troupe {

using load_clock = std::chrono::steady_clock;

/// The command line; main.cpp describes each option.
struct load_options {
  std::uint16_t port = 0;
  std::size_t connections = 50;
  std::size_t depth = 64;
  std::uint32_t rate = 50'000;
  std::size_t value_bytes = 64;
  std::uint32_t keys = 1'000'000;
  std::vector<std::string> steps;
  bool fill = false;
  wire_protocol protocol = wire_protocol::resp;
  std::string channel;
  std::string pattern;
  std::string queue = "troupe";
  std::string job_options;
};

struct load_stats {
  std::uint64_t operations = 0;
  std::uint64_t reply_bytes = 0; // Counted by the pipeline load only.
  latency_histogram latencies;
};

/// A set of connections that repeat a workload. Throws on an unexpected or missing reply.
class load {
public:
  load() = default;
  load(const load&) = delete;
  load& operator=(const load&) = delete;
  virtual ~load() = default;

  /// Sends no new batch after `deadline` and waits for all pending replies, so the server's CPU
  /// time during the call corresponds exactly to the counted operations.
  virtual load_stats run_until(load_clock::time_point deadline) = 0;
};

/// Each connection keeps one batch of commands in flight. An operation is a command; latency is the
/// round trip of a batch. A fill ends once every key has been used.
std::unique_ptr<load> make_pipeline_load(const load_options& options, key_generator& keys);

/// Open loop: sends cycles at `options.rate`, round robin over the connections, without waiting for
/// replies. Latency is measured from a cycle's scheduled time.
std::unique_ptr<load> make_fixed_rate_load(const load_options& options, key_generator& keys);

/// Every connection blocks on the same list, and blocks again after each item. A producer pushes
/// one batch at a time and waits for its delivery. An operation is an item.
std::unique_ptr<load> make_many_connections_load(const load_options& options, key_generator& keys);

/// One publisher sends one batch at a time and waits until every subscriber has received it. An
/// operation is a publish; latency ends at the last delivery of a batch.
std::unique_ptr<load> make_publish_load(const load_options& options, key_generator& keys);

/// A producer pushes one item to a blocked worker. Latency is measured from push to receipt.
std::unique_ptr<load> make_handoff_load(const load_options& options, key_generator& keys);

/// Each connection adds a batch of jobs to one shared queue, takes a batch and acknowledges it. An
/// operation is a job, and latency covers the three round trips.
std::unique_ptr<load> make_job_load(const load_options& options, key_generator& keys);

/// A producer adds one job, delayed by a few milliseconds, for a blocked worker. Latency is
/// measured from the job's `AT` time to its receipt. Throws if a job is delivered early.
std::unique_ptr<load> make_delayed_job_load(const load_options& options, key_generator& keys);

} // namespace troupe
