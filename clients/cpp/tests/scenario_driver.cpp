// Converts lines of JSON to calls of the library, as tests/scenarios/README.md describes.

#include <troupe/sdk.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <filesystem>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

namespace {

namespace sdk = troupe::sdk;
using nlohmann::json;
using std::chrono::milliseconds;
using kind = sdk::value::kind;

void print_json_line(const json& line) {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  std::cout << line.dump(-1, ' ', false, json::error_handler_t::replace) << '\n' << std::flush;
}

json to_json(const sdk::value& result) {
  json items = json::array();
  switch (result.type()) {
  case kind::nil:
    return nullptr;
  case kind::boolean:
    return result.boolean();
  case kind::integer:
    return result.integer();
  case kind::real:
    return std::isinf(result.real()) ? json{{"float", fmt::format("{}", result.real())}}
                                     : json(result.real());
  case kind::text:
    return result.string();
  case kind::bytes: {
    const std::vector<unsigned char> bytes(result.string().begin(), result.string().end());
    return {{"bin", fmt::format("{:02x}", fmt::join(bytes, ""))}};
  }
  case kind::error:
    return {{"error", json::array({result.error_code(), result.error_message()})}};
  case kind::map:
    for (std::size_t i = 0; i < result.items().size(); i += 2)
      items.push_back(json::array({to_json(result[i]), to_json(result[i + 1])}));
    return {{"map", items}};
  default:
    for (const sdk::value& item : result.items())
      items.push_back(to_json(item));
    return items;
  }
}

std::string decode_hex(const std::string& digits) {
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

sdk::command to_command(const json& args) {
  sdk::command request{args[0].get<std::string>()};
  for (std::size_t i = 1; i < args.size(); ++i) {
    const json& arg = args[i];
    if (arg.is_string())
      request.add(arg.get<std::string>());
    else if (arg.is_number_integer())
      request.add(arg.get<std::int64_t>());
    else if (arg.is_number())
      request.add(arg.get<double>());
    else if (arg.contains("int"))
      request.add(std::stoll(arg["int"].get<std::string>()));
    else if (arg.contains("float"))
      request.add(std::stod(arg["float"].get<std::string>()));
    else
      request.add(decode_hex(arg.at("bin")));
  }
  return request;
}

sdk::job_options to_options(const json& request) {
  const auto to_duration = [](const json& count) {
    return milliseconds{count.get<std::int64_t>()};
  };
  sdk::job_options options;
  if (request.contains("job"))
    options.id = request["job"].get<std::string>();
  if (request.contains("attempts"))
    options.attempts = request["attempts"].get<int>();
  if (request.contains("priority"))
    options.priority = request["priority"].get<int>();
  if (request.contains("lease"))
    options.lease = to_duration(request["lease"]);
  if (request.contains("delay"))
    options.delay = to_duration(request["delay"]);
  if (request.contains("timeout"))
    options.timeout = to_duration(request["timeout"]);
  if (request.contains("unique"))
    options.unique = request["unique"].get<std::string>();
  if (request.contains("max_lost"))
    options.max_lost = request["max_lost"].get<int>();
  if (request.contains("backoff"))
    options.backoff = {to_duration(request["backoff"][0]), to_duration(request["backoff"][1])};
  return options;
}

void send_reply(int id, const std::function<json()>& compute_result) {
  const auto send_error = [id](const json& error_fields) {
    print_json_line({{"id", id}, {"error", error_fields}});
  };
  try {
    print_json_line({{"id", id}, {"result", compute_result()}});
  } catch (const sdk::outcome_unknown& error) {
    send_error({{"kind", "unknown"}, {"message", error.what()}});
  } catch (const sdk::connection_error& error) {
    send_error({{"kind", "connection"}, {"message", error.what()}});
  } catch (const std::invalid_argument& error) {
    send_error({{"kind", "usage"}, {"message", error.what()}});
  } catch (const sdk::server_error& error) {
    if (error.code() == "ABORTED")
      send_error({{"kind", "cancelled"}, {"message", error.what()}});
    else
      send_error({{"kind", "server"}, {"code", error.code()}, {"message", error.what()}});
  }
}

template <class Result, class Convert>
void send_reply_when_ready(int id, sdk::future<Result> pending_result, Convert convert) {
  std::thread{[id, convert, pending_result = std::move(pending_result)]() mutable {
    send_reply(id, [&] { return convert(pending_result.get()); });
  }}.detach();
}

std::string handle_job(sdk::job& job) {
  print_json_line({{"event", "started"}, {"job", job.id}, {"attempt", job.attempt}});
  const std::string action = job.payload.substr(0, job.payload.find(' '));
  std::string operand = job.payload.substr(std::min(action.size() + 1, job.payload.size()));
  if (action == "throw" || (action == "flaky" && job.attempt == 1))
    throw std::runtime_error{operand};
  if (action == "fatal")
    throw sdk::fatal_failure{operand};
  if (action == "sleep") {
    job.sleep_for(milliseconds{std::stoll(operand)});
    job.throw_if_stop_requested();
    return "slept";
  }
  if (action == "spin" || action == "crash") {
    std::this_thread::sleep_for(milliseconds{std::stoll(operand)});
    if (action == "crash")
      ::kill(::getpid(), SIGKILL);
    return "spun";
  }
  if (action != "hold" && action != "ignore")
    return operand;
  if (action == "hold")
    job.report_progress("holding");
  while (!std::filesystem::exists(operand)) {
    if (action == "ignore") {
      std::this_thread::sleep_for(milliseconds{10});
    } else if (!job.sleep_for(milliseconds{10})) {
      print_json_line({{"event", "interrupted"}, {"job", job.id}});
      job.throw_if_stop_requested();
    }
  }
  return "held";
}

class driver {
public:
  explicit driver(const char* url) : client_(url) {}

  void start_request(const json& request) {
    try {
      dispatch_request(request);
    } catch (const std::invalid_argument& error) {
      print_json_line(
          {{"id", request["id"]}, {"error", {{"kind", "usage"}, {"message", error.what()}}}});
    }
  }

private:
  void dispatch_request(const json& request) {
    const int id = request["id"];
    const std::string op = request["op"];
    if (op == "call") {
      auto pending_result = client_.call_async(to_command(request["command"]));
      calls_.emplace(id, pending_result);
      send_reply_when_ready(id, std::move(pending_result), to_json);
    } else if (op == "transaction") {
      std::vector<sdk::command> commands;
      for (const json& command_args : request["commands"])
        commands.push_back(to_command(command_args));
      send_reply_when_ready(id, client_.transaction_async(commands), [](const auto& results) {
        return results ? to_json(sdk::value::of_items(kind::array, *results)) : json{};
      });
    } else if (op == "call_each") {
      std::thread{[this, id, shard_command = to_command(request["command"])] {
        send_reply(id, [&] {
          json pairs = json::array();
          for (const auto& [shard, reply] : client_.call_each(shard_command))
            pairs.push_back(json::array({shard, to_json(reply)}));
          return json{{"map", pairs}};
        });
      }}.detach();
    } else if (op == "stuck") {
      send_reply(id, [&] {
        json ids = json::array();
        for (const sdk::stuck_job& job : worker_->get_stuck_jobs())
          ids.push_back(job.id);
        return ids;
      });
    } else if (op == "add") {
      const sdk::queue queue{client_, request["queue"]};
      send_reply_when_ready(
          id, queue.add_async(request["payload"].get<std::string>(), to_options(request)),
          [](const std::string& job) { return json(job); });
    } else {
      send_reply(id, [&] {
        run_void_operation(id, op, request);
        return json{};
      });
    }
  }

  void run_void_operation(int id, const std::string& op, const json& request) {
    if (op == "cancel")
      calls_.at(request["target"]).cancel();
    else if (op == "subscribe")
      subscribe(id, request);
    else if (op == "unsubscribe")
      subscriptions_.at(request["target"]).close();
    else
      start_worker(request);
  }

  void subscribe(int id, const json& request) {
    const auto get_names = [&](const char* field) {
      return std::vector{request[field].get<std::string>()};
    };
    auto new_subscription = request.contains("channel") ? client_.subscribe(get_names("channel"))
                            : request.contains("pattern")
                                ? client_.subscribe_to_patterns(get_names("pattern"))
                                : client_.subscribe_to_shards(get_names("shard_channel"));
    std::thread{[id, &messages =
                         subscriptions_.emplace(id, std::move(new_subscription)).first->second] {
      while (const auto message = messages.next())
        print_json_line({{"event", "message"},
                         {"subscription", id},
                         {"channel", message->channel},
                         {"payload", message->payload}});
    }}.detach();
  }

  void start_worker(const json& request) {
    sdk::worker_options options{.concurrency = request["concurrency"].get<unsigned>(),
                                .grace = milliseconds{request["grace"].get<std::int64_t>()}};
    options.prefetch = request.value("prefetch", options.prefetch);
    worker_.emplace(client_,
                    request.contains("queues") ? request["queues"].get<std::vector<std::string>>()
                                               : std::vector{request["queue"].get<std::string>()},
                    handle_job, options);
    std::thread{[this] {
      worker_->run();
      std::_Exit(0);
    }}.detach();
    // The reply implies that the worker handles SIGTERM.
    for (struct sigaction action{}; action.sa_handler == SIG_DFL;
         ::sigaction(SIGTERM, nullptr, &action))
      std::this_thread::sleep_for(milliseconds{1});
  }

  sdk::client client_;
  std::optional<sdk::worker> worker_;
  std::map<int, sdk::future_base> calls_;
  std::map<int, sdk::subscription> subscriptions_;
};

} // namespace

int main(int /*argc*/, char** argv) {
  driver request_driver{argv[1]};
  std::cin.tie(nullptr);
  // An add blocks while 4,096 are in flight, so requests start on another thread than the reader's.
  std::mutex mutex;
  std::condition_variable line_available;
  std::deque<std::string> lines;
  std::thread{[&] {
    while (true) {
      std::unique_lock lock{mutex};
      line_available.wait(lock, [&] { return !lines.empty(); });
      const auto batch = std::exchange(lines, {});
      lock.unlock();
      for (const std::string& line : batch)
        request_driver.start_request(json::parse(line));
    }
  }}.detach();
  for (std::string line; std::getline(std::cin, line); line_available.notify_one()) {
    const std::lock_guard lock{mutex};
    lines.push_back(line);
  }
  std::_Exit(0);
}
