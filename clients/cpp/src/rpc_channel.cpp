#include "rpc_channel.hpp"

#include <algorithm>
#include <format>
#include <ranges>

namespace troupe::sdk::detail {
namespace {

std::size_t count_request_bytes(const call_ptr& sent_call) {
  std::size_t byte_count = 0;
  const auto add_command = [&](const command& request) {
    for (const std::string& arg : request.words())
      byte_count += arg.size();
  };
  add_command(sent_call->request);
  std::ranges::for_each(sent_call->transaction_commands, add_command);
  return byte_count;
}

/// `result` is that of an error reply. Returns an empty string unless it says `executed: false`.
std::string parse_rejection_code(const value& result) {
  const value* executed = result.type() == value::kind::map ? result.find("executed") : nullptr;
  return executed != nullptr && !executed->boolean() ? result.at("cause").string() : "";
}

} // namespace

std::vector<call_ptr> rpc_channel::close() {
  transport_.close();
  output_.clear();
  flushed_bytes_ = 0;
  reader_.reset();
  std::vector<call_ptr> lost_calls = get_user_calls();
  in_flight_.clear();
  return lost_calls;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace does move it.
void rpc_channel::send_call(call_ptr new_call) {
  call& sent_call = *new_call;
  // After the ids wrap around, skip those that are still in flight.
  while (!in_flight_.try_emplace(++last_id_, std::move(new_call)).second) {
  }
  append_request(output_, last_id_, sent_call.request, sent_call.transaction_commands);
  sent_call.id = last_id_;
  sent_call.end_offset = flushed_bytes_ + std::ssize(output_);
  sent_call.silent_tick_count = -1;
  sent_call.rejection_code.clear();
  ++sent_call.send_count;
}

void rpc_channel::flush() {
  if (output_.empty())
    return;
  flushed_bytes_ += std::ssize(output_);
  transport_.write(output_);
}

bool rpc_channel::has_user_calls() const {
  return !std::ranges::all_of(in_flight_ | std::views::values, &call::is_internal);
}

bool rpc_channel::is_in_flight(const call_ptr& subject) const {
  const auto entry = in_flight_.find(subject->id);
  return entry != in_flight_.end() && entry->second == subject;
}

std::vector<call_ptr> rpc_channel::get_calls() const {
  return {std::from_range, in_flight_ | std::views::values};
}

std::vector<call_ptr> rpc_channel::get_user_calls() const {
  std::vector<call_ptr> calls = get_calls();
  std::erase_if(calls, [](const call_ptr& sent_call) { return sent_call->is_internal; });
  return calls;
}

void rpc_channel::on_open() {
  listener_.on_open();
  listener_.on_event_processed();
}

void rpc_channel::on_closed(const std::string& reason, bool is_tls_failure) {
  listener_.on_channel_error(reason, is_tls_failure);
  listener_.on_event_processed();
}

void rpc_channel::on_bytes(std::string_view bytes) {
  // A server at `maxclients` sends one line of RESP.
  if (!reader_ && bytes.starts_with('-'))
    return on_closed(std::string{bytes.substr(1, bytes.find_first_of("\r\n") - 1)}, false);
  try {
    (reader_ ? *reader_ : reader_.emplace()).feed(bytes);
    std::optional<value> frame = reader_->read_frame();
    if (!frame)
      min_answered_offset_ = 0;
    // A callback may close the socket, which resets `reader_`.
    for (; frame; frame = reader_ ? reader_->read_frame() : std::nullopt)
      handle_frame(std::move(*frame));
  } catch (const std::exception& error) {
    listener_.on_channel_error(std::string{"protocol error: "} + error.what(), false);
  }
  listener_.on_event_processed();
}

void rpc_channel::handle_frame(value frame) {
  std::vector<value> fields = std::move(frame).items();
  if (fields.at(0).integer() == reply_frame)
    return handle_reply(static_cast<std::uint32_t>(fields.at(1).integer()), fields.at(2),
                        std::move(fields.at(3)));
  const std::string& kind = fields.at(1).string();
  if (kind != "error")
    return listener_.on_push(kind, fields.at(2));
  if (const std::vector<call_ptr> calls = get_user_calls(); !calls.empty())
    std::ranges::max(calls, {}, count_request_bytes)->exceeded_limit = true;
  listener_.on_channel_error(fields.at(2)[1].string(), false);
}

void rpc_channel::handle_reply(std::uint32_t id, const value& error, value&& result) {
  // Parsing can throw, so it precedes the removal of the call.
  const auto position = in_flight_.find(id);
  if (position == in_flight_.end())
    throw std::runtime_error{std::format("reply id {} matches no request", id)};
  if (!error.is_nil()) {
    position->second->rejection_code = parse_rejection_code(result);
    result = decode_error(error);
  }
  const auto entry = in_flight_.extract(position);
  const call_ptr& answered_call = entry.mapped();
  min_answered_offset_ = std::min(min_answered_offset_, answered_call->end_offset);
  if (answered_call->is_internal)
    answered_call->complete(std::move(result));
  else
    listener_.on_reply(answered_call, std::move(result));
}

} // namespace troupe::sdk::detail
