#pragma once

#include "store/replay/effect_reader.hpp"

namespace troupe {

constexpr bool is_queue_effect(effect what) {
  return (what >= effect::queue_configure && what <= effect::cron_remove) ||
         (what >= effect::job_drop_payload && what <= effect::cron_progress);
}

/// Applies a stored effect for which `is_queue_effect` holds.
void replay_queue_effect(effect what, const key& target, effect_reader& in);
void replay_job_counters(effect_reader& in);

} // namespace troupe
