#include "broker/sharding/request_slot.hpp"

namespace troupe {

bool request_slot::add(const command_entry& spec, arguments args) {
  bool is_single_slot = true;
  spec.for_each_key(args, [&](std::string_view name) {
    const slot_number next = get_key_slot(name);
    is_single_slot &= std::exchange(slot, next).value_or(next) == next;
  });
  return is_single_slot;
}

} // namespace troupe
