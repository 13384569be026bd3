#include "broker/commands/sampling.hpp"

#include <limits>

namespace troupe {

std::expected<sample_request, error> parse_sample_request(arguments rest,
                                                          std::string_view values_keyword) {
  constexpr std::int64_t max_count = std::numeric_limits<std::int64_t>::max();
  option_reader options{rest};
  const std::int64_t count = TRY(parse_integer(options.take_argument()));
  const bool with_values = !values_keyword.empty() && options.take_option(values_keyword);
  if (!options.is_done())
    return make_syntax_error();
  if (count < -max_repeated_items)
    return make_error(
        "value is out of range, count {} exceeds the limit of {} items for a negative count", count,
        max_repeated_items);
  if (with_values && count > max_count / 2)
    return error{"value is out of range"};
  return sample_request{static_cast<std::size_t>(std::abs(count)), count < 0, with_values};
}

std::size_t rank_sampler::next() {
  const std::size_t index = random_.next_below(remaining_);
  if (repeats_)
    return index;
  const auto get_rank = [this](std::size_t position) {
    const auto found = swapped_.find(position);
    return found != swapped_.end() ? found->second : position;
  };
  const std::size_t rank = get_rank(index);
  const std::size_t last = get_rank(--remaining_);
  swapped_[index] = last;
  return rank;
}

std::expected<void, error> reply_with_sample(reply_sink& reply, sample_request request,
                                             std::size_t size,
                                             absl::FunctionRef<std::size_t()> write_next) {
  const std::size_t count = request.get_sample_size(size);
  if (request.with_values)
    reply.begin_pairs(count);
  else
    reply.begin_array(count);
  std::size_t bytes = 0;
  for (std::size_t written = 0; written < count; ++written) {
    if (request.with_values)
      reply.begin_pair();
    bytes += write_next();
    if (request.repeats && bytes > max_repeated_bytes)
      return make_error("value is out of range, the reply for count -{} exceeds the limit of {} MB",
                        request.count, max_repeated_bytes >> 20);
  }
  return {};
}

} // namespace troupe
