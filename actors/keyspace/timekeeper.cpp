#include "actors/keyspace/timekeeper.hpp"

#include "store/effects/journal.hpp"

namespace troupe {

namespace {

constexpr std::chrono::seconds reading_interval{1};
/// A smaller difference from the leader's time may be the latency of the link.
constexpr std::chrono::milliseconds leader_tolerance{50};

} // namespace

void timekeeper::read_wall_clock() {
  store_clock& clock = context_.clock;
  clock.track_wall_clock(source_.get_wall_offset());
  is_reading_stale_ = !clock.logged || context_.now - clock.logged->time >= reading_interval;
}

void timekeeper::resume() {
  refresh(source_.now());
  read_wall_clock();
  context_.clock.resume(context_.now);
  refresh(source_.now());
}

void timekeeper::follow_leader(store_time leader_time, bool is_first) {
  refresh(source_.now());
  const auto lag = leader_time - context_.now;
  if (lag > leader_tolerance || (is_first && lag < -leader_tolerance)) {
    context_.clock.move_store_time(lag);
    refresh(source_.now());
  }
}

void timekeeper::log_reading() {
  context_.clock.logged = {context_.now, context_.clock.get_wall_offset()};
  context_.log->effects.write_clock_reading(*context_.clock.logged);
  is_reading_stale_ = false;
}

} // namespace troupe
