#pragma once

#include "store/base/bytes.hpp"
#include "store/command/command.hpp"

namespace troupe {

/// A cursor over a command's optional arguments.
class option_reader {
public:
  explicit option_reader(arguments rest) : rest_(rest) {}

  bool is_done() const { return rest_.empty(); }
  arguments rest() const { return rest_; }

  /// Consumes the next argument if it equals the upper-case `keyword` and `value_count` more
  /// follow.
  bool take_option(std::string_view keyword, std::size_t value_count = 0) {
    if (rest_.size() <= value_count || !equals_ignore_case(rest_[0], keyword))
      return false;
    rest_ = rest_.subspan(1);
    return true;
  }

  /// Consumes the next argument, which must exist.
  std::string_view take_argument() {
    const std::string_view arg = rest_[0];
    rest_ = rest_.subspan(1);
    return arg;
  }

private:
  arguments rest_;
};

} // namespace troupe
