#include "bench/load/measurement.hpp"
#include "bench/load/request_batch.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace troupe {
namespace {

struct command_line {
  load_options workload;
  measurement_options timing;
  std::uint64_t first_serial = 0;
  decltype(&make_pipeline_load) make_load = nullptr;
};

void declare_common_options(CLI::App& app, command_line& config) {
  auto& workload = config.workload;
  const CLI::Range count_range(1, 10'000);
  app.option_defaults()->always_capture_default();
  app.add_option("--port", workload.port, "The server's port on loopback")->required();
  app.add_option("--pid", config.timing.server_pid, "The server's process ID, for its CPU time")
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--connections", workload.connections, "Pipelining clients, or subscribers")
      ->check(count_range);
  app.add_option("--depth", workload.depth, "Requests in a batch")->check(count_range);
  app.add_option("--keys", workload.keys, "Range of {key}")->check(CLI::Range(1U, max_keys));
  app.add_option("--value-bytes", workload.value_bytes, "Size of {value}")
      ->check(CLI::Range(0, 16 << 20));
  app.add_option("--first-serial", config.first_serial, "First {serial}, and the random seed");
  app.add_option("--seconds", config.timing.seconds, "Duration of the measurement")
      ->check(CLI::Range(0.001, 3600.0));
  app.add_option("--warm-up", config.timing.warm_up_seconds, "Seconds of load before measuring")
      ->check(CLI::Range(0.0, 60.0));
}

void declare_loads(CLI::App& app, command_line& config) {
  const auto add_load = [&](const char* name, const char* summary, auto factory) {
    return app.add_subcommand(name, summary)->fallthrough()->callback([&config, factory] {
      config.make_load = factory;
    });
  };
  auto& workload = config.workload;

  auto* pipeline = add_load("pipeline", "Repeats a cycle of commands", &make_pipeline_load);
  pipeline->add_option("steps", workload.steps, "Such as 'GET key:{key} -> $64'")->required();
  pipeline->add_flag("--fill", workload.fill, "Run one cycle per key, ignoring --seconds");
  pipeline->add_flag_callback(
      "--native", [&workload] { workload.protocol = wire_protocol::native; },
      "Use MessagePack-RPC");

  auto* fixed_rate =
      add_load("fixed-rate", "Sends a cycle of commands at a fixed rate", &make_fixed_rate_load);
  fixed_rate->add_option("steps", workload.steps, "As for pipeline")->required();
  fixed_rate->add_option("--rate", workload.rate, "Cycles per second")
      ->check(CLI::Range(1, 1'000'000));

  add_load("many-connections", "Pushes to one list that every connection blocks on",
           &make_many_connections_load);

  auto* publish = add_load("publish", "Publishes to subscribers of every key", &make_publish_load);
  publish->add_option("channel", workload.channel, "Such as 'tenant.{key}.orders'")->required();
  publish->add_option("--pattern", workload.pattern, "Subscribe to this, such as 'tenant.{key}.*'");
  publish->add_flag_callback(
      "--nats", [&workload] { workload.protocol = wire_protocol::nats; }, "Use the NATS protocol");

  add_load("hand-over", "Pushes to a blocked worker, one item at a time", &make_handoff_load);

  auto* jobs = add_load("jobs", "Adds, takes and acknowledges batches of jobs", &make_job_load);
  jobs->add_option("queue", workload.queue,
                   "troupe, streams, capped-stream, awaited-stream, beanstalkd or jetstream");
  jobs->add_option("--options", workload.job_options, "For JOB.ADD, such as 'PRIORITY {digit}'");

  add_load("delayed-jobs", "Measures the delivery lag of delayed jobs", &make_delayed_job_load);
  app.require_subcommand(1);
}

} // namespace
} // namespace troupe

int main(int argc, char** argv) try {
  CLI::App app("Generates load, validates every reply and prints statistics as JSON.");
  troupe::command_line config;
  troupe::declare_common_options(app, config);
  troupe::declare_loads(app, config);
  CLI11_PARSE(app, argc, argv);

  troupe::key_generator keys(config.workload.keys, config.first_serial);
  const auto workload = config.make_load(config.workload, keys);
  std::cout << troupe::measure_load(*workload, config.timing, config.workload.fill, keys) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "troupe-load: " << error.what() << '\n';
  return 1;
}
