#pragma once

#include "broker/protocol/native_parser.hpp"
#include "broker/protocol/request_batch.hpp"
#include "broker/protocol/resp_parser.hpp"

namespace troupe {

/// What a connection must know to parse for its client.
struct input_rules {
  bool authenticated = false;
  std::size_t max_request_bytes = 0;
  std::size_t max_argument_count = SIZE_MAX;
};

/// Turns a connection's input into batches, in the protocol that its first byte selects.
class request_reader {
public:
  static constexpr std::size_t max_batch_requests = 1024;
  /// A batch ends with the request that exceeds this.
  static constexpr std::size_t max_batch_arguments = std::size_t{1} << 16;

  explicit request_reader(const command_table& table) : table_(table) {}

  /// Moves whole requests from `input` to the empty batch. Returns whether none is left there.
  bool fill(request_batch& batch, input_buffer& input, input_rules rules);
  /// Empties a batch whose requests have run.
  void clear(request_batch& batch);

  awaited_value awaited() const { return native_ ? native_->awaited() : resp_.awaited(); }

private:
  template <bool Native>
  bool fill_as(request_batch& batch, input_buffer& input, input_rules rules);
  void update_charge(request_batch& batch) const;
  void add_special_request(request_batch& batch, std::size_t first);

  const command_table& table_;
  resp_parser resp_;
  std::unique_ptr<native_parser> native_;
  bool has_begun_ = false;
};

} // namespace troupe
