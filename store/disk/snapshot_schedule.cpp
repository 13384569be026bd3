#include "store/disk/snapshot_schedule.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::chrono::seconds snapshot_retry_delay{5};

} // namespace

void snapshot_schedule::record_load() {
  stats_.snapshot_bytes = context_.recovered.snapshot_bytes;
  stats_.changes_at_last_save = context_.data.context().changes;
  memory_at_last_save_ = context_.get_data_memory_bytes();
}

void snapshot_schedule::record_start() {
  start_ = {clock_.now(), context_.data.context().changes, get_log_bytes(),
            context_.get_data_memory_bytes()};
}

void snapshot_schedule::record_success(std::uint64_t file_bytes) {
  const instant now = clock_.now();
  stats_ = {now, start_.changes, stats_.saves + 1, file_bytes,
            std::chrono::floor<std::chrono::seconds>(now - start_.time)};
  compacted_log_bytes_ += start_.log_bytes;
  memory_at_last_save_ = start_.memory_bytes;
}

bool snapshot_schedule::is_log_too_long() const {
  const durability& settings = context_.settings;
  const std::uint64_t log_bytes = get_log_bytes();
  return settings.compact_percentage > 0 &&
         std::cmp_greater_equal(log_bytes, settings.compact_min_bytes) &&
         log_bytes / settings.compact_percentage >= stats_.snapshot_bytes / 100;
}

bool snapshot_schedule::is_due() const {
  const durability& settings = context_.settings;
  const instant now = clock_.now();
  if (stats_.last_failure && now - *stats_.last_failure < snapshot_retry_delay)
    return false;
  const std::uint64_t changes = context_.data.context().changes - stats_.changes_at_last_save;
  const bool data_has_shrunk =
      settings.compact_percentage > 0 && changes > 0 &&
      context_.get_data_memory_bytes() < memory_at_last_save_ / 4 &&
      std::cmp_greater_equal(stats_.snapshot_bytes, settings.compact_min_bytes);
  return (context_.log && (is_log_too_long() || data_has_shrunk)) ||
         std::ranges::any_of(settings.save_rules, [&](const save_rule& rule) {
           return changes >= std::max<std::uint64_t>(rule.changes, 1) &&
                  now - stats_.last_save >= rule.after;
         });
}

} // namespace troupe
