#pragma once

#include "actors/pubsub/pattern_trie.hpp"
#include "store/base/glob.hpp"

#include <absl/container/flat_hash_map.h>
#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>

#include <string>

namespace troupe {

/// Narrows a name down to the patterns that could match it: by their literal prefix and suffix,
/// at one lookup for each different length of those, and then by a trie of what lies between.
template <class Value>
class pattern_index {
public:
  /// `pattern` must stay at its address until it is erased.
  void insert(const glob& pattern, Value value) {
    by_prefix_.add(prefix_of(pattern))
        .add(suffix_of(pattern))
        .insert(pattern, value, read_inner_steps);
  }

  void erase(const glob& pattern) {
    auto& by_suffix = by_prefix_.add(prefix_of(pattern));
    by_suffix.add(suffix_of(pattern)).erase(pattern, read_inner_steps);
    by_suffix.prune(suffix_of(pattern));
    by_prefix_.prune(prefix_of(pattern));
  }

  bool has_match(std::string_view name) const {
    bool found = false;
    for_each_candidate(
        name, [&](const glob& pattern, const Value&) { found = found || pattern.matches(name); });
    return found;
  }

  /// Calls `visit(pattern, value)` once for each pattern that matches, and for a few that do not.
  template <class Visit>
  void for_each_candidate(std::string_view name, Visit&& visit) const {
    const auto start = [name](std::size_t size) { return name.substr(0, size); };
    const auto end = [name](std::size_t size) { return name.substr(name.size() - size); };
    by_prefix_.for_each(name.size(), start, [&](const auto& by_suffix, std::size_t prefix_size) {
      by_suffix.for_each(name.size() - prefix_size, end,
                         [&](const pattern_trie<Value>& trie, std::size_t suffix_size) {
                           trie.for_each_candidate(
                               name.substr(prefix_size, name.size() - prefix_size - suffix_size),
                               visit);
                         });
    });
  }

private:
  /// Longer literals are indexed by this much, which bounds the lookups of a search.
  static constexpr std::size_t max_literal_bytes = 128;

  static std::string_view prefix_of(const glob& pattern) {
    return pattern.literal_prefix().substr(0, max_literal_bytes);
  }
  static std::string_view suffix_of(const glob& pattern) {
    const std::string_view suffix = pattern.literal_suffix();
    return suffix.substr(suffix.size() - std::min(suffix.size(), max_literal_bytes));
  }
  static glob_steps read_inner_steps(const glob& pattern) {
    return pattern.get_steps(prefix_of(pattern).size(), suffix_of(pattern).size(),
                             pattern_trie<Value>::max_depth);
  }

  /// Groups by a literal, and knows which lengths of literal occur.
  template <class Group>
  class literal_map {
  public:
    bool empty() const { return groups_.empty(); }

    Group& add(std::string_view literal) {
      const auto [position, added] = groups_.try_emplace(view(literal));
      if (added)
        ++lengths_[literal.size()];
      return position->second;
    }

    void prune(std::string_view literal) {
      const auto position = groups_.find(view(literal));
      if (!position->second.empty())
        return;
      groups_.erase(position);
      if (--lengths_[literal.size()] == 0)
        lengths_.erase(literal.size());
    }

    template <class Cut, class Visit>
    void for_each(std::size_t max_length, Cut&& cut, Visit&& visit) const {
      for (const auto& [length, count] : lengths_) {
        if (length > max_length)
          break;
        if (const auto position = groups_.find(view(cut(length))); position != groups_.end())
          visit(position->second, length);
      }
    }

  private:
    static absl::string_view view(std::string_view text) { return {text.data(), text.size()}; }

    absl::flat_hash_map<std::string, Group> groups_;
    boost::container::small_flat_map<std::size_t, std::size_t, 2> lengths_;
  };

  literal_map<literal_map<pattern_trie<Value>>> by_prefix_;
};

} // namespace troupe
