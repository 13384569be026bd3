#include "simulation/simulated_client.hpp"

#include "broker/protocol/resp_request.hpp"

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr auto request_timeout = 2s;
constexpr auto max_think_time = 200ms;

bool is_success(const reply_value* reply) {
  return reply != nullptr && reply->form != reply_value::kind::error;
}

} // namespace

simulated_client::simulated_client(simulated_group& group, history_checker& history,
                                   std::size_t index)
    : group_(group), history_(history), index_(index),
      host_index_(index % simulated_group::host_count) {
  group.context.schedule({}, [this] { send_next_command(); });
}

void simulated_client::send_next_command() {
  if (delivery_)
    return acknowledge_job(*std::exchange(delivery_, std::nullopt));
  if (is_draining_)
    return take_job();
  // The first client only reads, so it stays on a replica or a deposed leader for as long as it
  // can.
  constexpr std::array commands{&simulated_client::read_counter,
                                &simulated_client::increment_counter, &simulated_client::add_job,
                                &simulated_client::take_job};
  (this->*commands.at(index_ == 0 ? 0 : group_.context.random.next_below(commands.size())))();
}

void simulated_client::read_counter() {
  send({"GET", "counter"}, [this, floor = history_.get_counter()](const reply_value* reply) {
    if (is_success(reply))
      history_.on_counter_read(reply->text.empty() ? 0 : std::stoll(reply->text), floor);
  });
}

void simulated_client::increment_counter() {
  send({"INCR", "counter"}, [this, floor = history_.get_counter()](const reply_value* reply) {
    if (is_success(reply))
      history_.on_incremented(reply->integer, floor);
  });
}

void simulated_client::add_job() {
  const std::string payload =
      fmt::format("{}-{:<{}}", index_, request_count_, 12 + group_.context.random.next_below(3000));
  send({"JOB.ADD", "jobs", payload, "LEASE", "300", "MAX-LOST", "1000", "BACKOFF", "1", "1"},
       [this, payload](const reply_value* reply) {
         if (is_success(reply))
           history_.on_job_added(payload);
       });
}

void simulated_client::take_job() {
  send({"JOB.TAKE", "QUEUES", "jobs"},
       [this, done_count = history_.get_done_count()](const reply_value* reply) {
         if (!is_success(reply) || reply->elements.empty())
           return;
         delivery_ = reply->elements[0];
         history_.on_job_delivered(delivery_->elements.at(4).text, done_count);
       });
}

void simulated_client::acknowledge_job(const reply_value& delivery) {
  const std::vector<reply_value>& fields = delivery.elements;
  send({"JOB.ACK", "jobs", fields[1].text, std::to_string(fields[2].integer)},
       [this, payload = fields[4].text](const reply_value* reply) {
         if (reply == nullptr)
           history_.on_job_maybe_acknowledged(payload);
         else if (is_success(reply))
           history_.on_job_acknowledged(payload);
       });
}

void simulated_client::send(const std::vector<std::string>& args, reply_handler handler) {
  if (!link_) {
    link_ = group_.network.connect_client(host_index_,
                                          std::bind_front(&simulated_client::on_data, this));
    group_.network.send_from_client(link_, "HELLO 3\r\n");
    reader_ = {};
    awaits_hello_ = true;
  }
  handler_ = std::move(handler);
  group_.network.send_from_client(link_, encode_command(args));
  group_.context.schedule(request_timeout, [this, request = ++request_count_] {
    if (request == request_count_ && handler_)
      complete(nullptr);
  });
}

void simulated_client::on_data(std::string_view bytes) {
  if (bytes.empty())
    return complete(nullptr);
  std::vector<reply_value> replies;
  reader_.read(bytes, replies);
  for (const reply_value& reply : replies)
    if (!std::exchange(awaits_hello_, false))
      complete(&reply);
}

void simulated_client::complete(const reply_value* reply) {
  simulation_context& context = group_.context;
  if (!is_success(reply)) {
    group_.network.close_client(std::exchange(link_, nullptr));
    host_index_ = (host_index_ + 1 + context.random.next_below(2)) % simulated_group::host_count;
  }
  if (!handler_)
    return;
  std::exchange(handler_, nullptr)(reply);
  context.schedule(context.draw_duration(is_draining_ ? max_think_time / 4 : max_think_time),
                   [this] { send_next_command(); });
}

} // namespace troupe
