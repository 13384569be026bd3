#include "broker/protocol/request_reader.hpp"

namespace troupe {

using role = request_batch::role;

void request_reader::add_special_request(request_batch& batch, std::size_t first) {
  const native_request& parsed = native_->request();
  if (parsed.ill_typed)
    return batch.add(table_, first, first + 1, parsed.id, role::ill_typed);
  const std::span starts{parsed.command_starts};
  for (std::size_t i = 0; i < starts.size(); ++i)
    batch.add(table_, starts[i], i + 1 < starts.size() ? starts[i + 1] : batch.args.size(),
              parsed.id, role::queued);
  batch.add(table_, first, first + 1, parsed.id);
}

template <bool Native>
bool request_reader::fill_as(request_batch& batch, input_buffer& input, input_rules rules) {
  // The limits depend on whether AUTH has succeeded, so until then requests go one at a time.
  resp_.authenticated = rules.authenticated;
  (Native ? native_->max_argument_count : resp_.max_argument_count) = rules.max_argument_count;
  const std::size_t max_count = rules.authenticated ? max_batch_requests : 1;
  std::span<char> rest = input.bytes();
  std::size_t size = 1;
  while (!rest.empty() && batch.requests.size() < max_count &&
         batch.args.size() < max_batch_arguments) {
    const std::size_t first = batch.args.size();
    auto parsed = Native ? native_->parse(rest, batch.args, rules.authenticated)
                         : resp_.parse(rest, batch.args);
    if (!parsed) {
      batch.protocol_error = std::move(parsed).error();
      break;
    }
    size = parsed.value();
    if ((size == 0 ? rest.size() : size) > rules.max_request_bytes) {
      batch.protocol_error = error{"Protocol error: request exceeds client-query-buffer-limit"};
      break;
    }
    if (size == 0)
      break;
    rest = rest.subspan(size);
    if (Native && !native_->request().is_one_command()) [[unlikely]]
      add_special_request(batch, first);
    else if (batch.args.size() > first)
      batch.add(table_, first, batch.args.size(), Native ? native_->request().id : 0);
  }
  input.consume(input.size() - rest.size());
  update_charge(batch);
  return size == 0 || rest.empty();
}

bool request_reader::fill(request_batch& batch, input_buffer& input, input_rules rules) {
  if (!has_begun_ && input.size() > 0) [[unlikely]] {
    has_begun_ = true;
    batch.is_native = native_parser::begins_request(input.bytes()[0]);
    if (batch.is_native)
      native_ = std::make_unique<native_parser>();
  }
  return native_ ? fill_as<true>(batch, input, rules) : fill_as<false>(batch, input, rules);
}

void request_reader::clear(request_batch& batch) {
  batch.block = {};
  batch.requests.clear();
  batch.args.clear();
  if (batch.args.capacity() > 16 * max_batch_requests) {
    batch.args.shrink_to_fit();
    batch.requests.shrink_to_fit();
  }
  if (native_)
    native_->clear_numbers();
  update_charge(batch);
}

void request_reader::update_charge(request_batch& batch) const {
  batch.memory.set_bytes(batch.args.capacity() * sizeof(std::string_view) +
                         batch.requests.capacity() * sizeof(request_batch::request) +
                         (native_ ? native_->get_number_bytes() : 0));
}

} // namespace troupe
