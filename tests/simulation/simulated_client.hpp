#pragma once

#include "broker/web/reply_reader.hpp"
#include "simulation/history_checker.hpp"
#include "simulation/simulated_group.hpp"

namespace troupe {

/// Sends one random command at a time, and switches to another node after an error. It never
/// retries a command.
class simulated_client {
public:
  simulated_client(simulated_group& group, history_checker& history, std::size_t index);

  /// From now on it only takes and acknowledges jobs.
  void start_draining() { is_draining_ = true; }

private:
  /// Receives null if the outcome is unknown.
  using reply_handler = std::function<void(const reply_value*)>;

  void send_next_command();
  void read_counter();
  void increment_counter();
  void add_job();
  void take_job();
  void acknowledge_job(const reply_value& delivery);

  void send(const std::vector<std::string>& args, reply_handler handler);
  void on_data(std::string_view bytes);
  void complete(const reply_value* reply);

  simulated_group& group_;
  history_checker& history_;
  const std::size_t index_;
  std::size_t host_index_;
  simulated_network::connection_pointer link_;
  reply_reader reader_;
  reply_handler handler_;
  std::optional<reply_value> delivery_;
  std::uint64_t request_count_ = 0;
  bool awaits_hello_ = false;
  bool is_draining_ = false;
};

} // namespace troupe
