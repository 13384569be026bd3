#include "broker/session/key_prefetcher.hpp"

namespace troupe {

namespace {

/// A prefetch waits for its address to be translated, and only those close together wait at once.
/// So they are issued for this many commands at a time, each stage one such burst ahead of the
/// next.
constexpr std::size_t burst = 8;

constexpr std::size_t max_keys_per_request = 32;

} // namespace

std::size_t key_prefetcher::add(const database& db, const request_batch& batch, std::size_t first) {
  const std::size_t number = upcoming_.size();
  any_member_ &= number > 0;
  for (const auto& request : std::span{batch.requests}.subspan(first)) {
    upcoming_.push_back({&db, &batch.args[request.first_arg_index], &request});
    any_member_ |= request.spec != nullptr && request.spec->keys.member_index > 0;
  }
  return number;
}

template <key_prefetcher::stage Stage>
[[gnu::always_inline]] inline void key_prefetcher::advance(std::size_t number) {
  const std::size_t end =
      std::min(number + burst * ((any_member_ ? 5 : 3) - Stage), upcoming_.size());
  for (std::size_t at = std::max(reached_[Stage], number); at < end; ++at) {
    const auto& [db, args, request] = upcoming_[at];
    if (request->key_hash == 0)
      continue;
    const key_positions where = request->spec->keys;
    const auto fetch = [&table = db->entries()](std::uint64_t hash) {
      if (Stage == bucket) {
        table.prefetch(hash);
      } else if (const auto* likely = reinterpret_cast<const char*>(table.find_candidate(hash))) {
        prefetch_address(likely);
        prefetch_address(likely + 64);
      }
    };
    if constexpr (Stage <= key_entry) {
      fetch(request->key_hash);
      if (where.last != where.first) [[unlikely]] {
        const std::size_t last = std::min<std::size_t>(
            where.last < 0 ? request->arg_count + where.last : where.last, max_keys_per_request);
        for (std::size_t arg = where.first + where.step; arg <= last; arg += where.step)
          fetch(hash_name(args[arg]));
      }
    } else if (where.member_index > 0) {
      const entry* likely = db->entries().find_candidate(request->key_hash);
      if (likely == nullptr || !likely->on_heap())
        continue;
      const std::size_t last = std::min<std::size_t>(request->arg_count - 1, max_keys_per_request);
      const std::size_t step = where.member_step > 0 ? where.member_step : max_keys_per_request;
      for (std::size_t arg = +where.member_index; arg <= last; arg += step)
        likely->heap()->prefetch(args[arg], Stage - member_bucket);
    }
  }
  reached_[Stage] = end;
}

void key_prefetcher::advance_to(std::size_t number) {
  const std::size_t ready = reached_[any_member_ ? member_node : key_entry];
  if (number + burst < ready || ready == upcoming_.size())
    return;
  advance<bucket>(number);
  advance<key_entry>(number);
  if (any_member_) {
    advance<member_bucket>(number);
    advance<member_node>(number);
  }
}

} // namespace troupe
