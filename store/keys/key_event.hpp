#pragma once

#include "store/base/error.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace troupe {

/// The kinds of keyspace event, which `notify-keyspace-events` enables by a letter each.
enum class event_class : std::uint16_t {
  generic = 1 << 0,
  string = 1 << 1,
  list = 1 << 2,
  set = 1 << 3,
  hash = 1 << 4,
  zset = 1 << 5,
  expired = 1 << 6,
  evicted = 1 << 7,
  stream = 1 << 8,
  module = 1 << 9, // Nothing raises it, but the letter A stands for it too.
  new_key = 1 << 10,
  key_miss = 1 << 11,
};

/// Which events are published, and on which channels.
struct event_selection {
  static std::expected<event_selection, error> parse(std::string_view letters);
  std::string letters() const;

  /// The bits of the classes that are published on some channel.
  std::uint16_t published() const { return by_key || by_event ? classes : 0; }

  std::uint16_t classes = 0;
  bool by_key = false;
  bool by_event = false;
};

} // namespace troupe
