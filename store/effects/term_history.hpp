#pragma once

#include "store/effects/journal.hpp"

#include <algorithm>
#include <vector>

namespace troupe {

/// A forced takeover raises `term::state_version` by this, which no other history reaches.
constexpr std::uint64_t takeover_version_step = std::uint64_t{1} << 32;

/// The records that one leader process produced, from `first` until the next term begins.
struct term {
  using stored_as = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, log_position>;

  /// Random, and shared by all terms that descend from the same first one.
  std::uint64_t origin = 0;
  /// The leader's epoch in its replica group. Outside a group, that of the previous term.
  std::uint64_t epoch = 0;
  /// Random, and never zero.
  std::uint64_t id = 0;
  log_position first = 0;
  /// The version of the group's state in etcd. Outside a group, that of the previous term.
  std::uint64_t state_version = 0;

  void write_to(effect_writer& out) const {
    if (state_version == 0)
      out.write_global(effect::begin_term, origin, epoch, id, first);
    else
      out.write_global(effect::begin_group_term, origin, epoch, id, first, state_version);
  }
};

/// Maps log positions to terms. It is empty until the data is first replicated.
///
/// Invariant: two logs that have the same term at a position are the same up to that position.
class term_history {
public:
  /// A replica that has missed more terms than this takes a snapshot.
  static constexpr std::size_t max_terms = 256;

  void add(const term& next) {
    if (terms_.size() == max_terms)
      terms_.erase(terms_.begin());
    terms_.push_back(next);
  }

  /// The term of the record at `position`; all zeros if it is unknown.
  term at(log_position position) const {
    const auto after = std::ranges::upper_bound(terms_, position, {}, &term::first);
    return after == terms_.begin() ? term{} : *std::prev(after);
  }
  term last() const { return at(UINT64_MAX); }
  const std::vector<term>& terms() const { return terms_; }

  /// Whether `position` is before the oldest term that is retained.
  bool is_before_oldest(log_position position) const {
    return terms_.size() == max_terms && position < terms_.front().first;
  }

  /// Whether a log that ends in `other` followed another sequence of group states than this one, as
  /// after etcd was restored from a backup. It may then hold acknowledged writes that this lacks.
  bool has_forked_from(const term& other) const {
    const std::uint64_t version = other.state_version;
    if (version == 0 || last().state_version >= version + takeover_version_step / 2 ||
        std::ranges::contains(terms_, other.id, &term::id))
      return false;
    return last().state_version <= version || std::ranges::any_of(terms_, [&](const term& own) {
             return own.state_version == version ||
                    (own.state_version < version ? own.epoch > other.epoch
                                                 : own.epoch < other.epoch);
           });
  }

private:
  std::vector<term> terms_;
};

} // namespace troupe
