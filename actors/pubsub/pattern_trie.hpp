#pragma once

#include "actors/pubsub/byte_class_map.hpp"
#include "store/base/glob.hpp"

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <memory>

namespace troupe {

/// A burst trie over the steps of patterns. A search follows only the edges that the text matches,
/// so a pattern costs nothing once one of its steps fails. Each object is a node: a leaf with a
/// bucket of patterns, or a branch.
///
/// Invariants: only the root may be empty. A branch has more than `merge_size` patterns below it. A
/// bucket exceeds `max_bucket_size` only if its patterns have no more steps that differ.
template <class Value>
class pattern_trie {
public:
  /// The number of steps that are indexed, which bounds the recursion and the nodes of each
  /// pattern.
  static constexpr std::size_t max_depth = 256;

  bool empty() const { return !branch_ && bucket_.empty(); }

  /// `read_steps(pattern)` returns the `glob_steps` of any pattern in the trie, at most
  /// `max_depth`.
  template <class ReadSteps>
  void insert(const glob& pattern, Value value, const ReadSteps& read_steps) {
    pattern_trie* node = this;
    std::size_t depth = 0;
    if (branch_) {
      const glob_steps steps = read_steps(pattern);
      for (; node->branch_; ++depth) {
        ++node->branch_->pattern_count;
        node = &node->branch_->find_or_insert(steps[depth]);
      }
      if (depth == steps.size()) {
        node->bucket_.emplace(&pattern, value);
        return;
      }
    }
    node->bucket_.emplace(&pattern, value);
    if (node->bucket_.size() > max_bucket_size)
      node->split_bucket(depth, read_steps);
  }

  /// `pattern` must be the object that was inserted.
  template <class ReadSteps>
  void erase(const glob& pattern, const ReadSteps& read_steps) {
    if (branch_)
      erase_below(pattern, read_steps(pattern).data());
    else
      bucket_.erase(&pattern);
  }

  /// Visits, once each, a superset of the patterns whose steps match `text`.
  template <class Visit>
  void for_each_candidate(std::string_view text, Visit&& visit) const {
    if (!branch_) {
      for (const auto& [pattern, value] : bucket_)
        visit(*pattern, value);
      return;
    }
    search state{.id = ++last_search_id_,
                 .budget = static_cast<std::int64_t>(branch_->pattern_count * (text.size() + 16))};
    search_branch(text, state);
    if (state.budget < 0) {
      state.leaves.clear();
      collect_leaves(state.leaves);
    }
    for (const pattern_trie* leaf : state.leaves)
      for (const auto& [pattern, value] : leaf->bucket_)
        visit(*pattern, value);
  }

private:
  static constexpr std::size_t max_bucket_size = 8;
  static constexpr std::size_t merge_size = max_bucket_size / 2;

  using bucket = boost::container::small_flat_map<const glob*, Value, 1>;
  using leaf_list = boost::container::small_vector<const pattern_trie*, 16>;

  struct search {
    std::uint64_t id;
    /// The steps left until trying every pattern is cheaper, as it is for very repetitive text.
    std::int64_t budget;
    leaf_list leaves;
  };

  struct branch {
    pattern_trie& find_or_insert(const glob_step& step) {
      if (step.kind == glob_step_kind::star)
        return star_child;
      if (step.kind == glob_step_kind::end)
        return end_child;
      if (step.kind == glob_step_kind::byte_class) {
        if (!class_children)
          class_children = std::make_unique<byte_class_map<pattern_trie>>();
        return class_children->find_or_insert(step.ranges);
      }
      if (literal_set[static_cast<unsigned char>(step.byte)])
        return literal_children[literal_bytes.find(step.byte)];
      literal_set.set(static_cast<unsigned char>(step.byte));
      literal_bytes += step.byte;
      return literal_children.emplace_back();
    }

    void erase_empty_child(const glob_step& step) {
      if (step.kind == glob_step_kind::byte_class) {
        class_children->erase(step.ranges);
        if (class_children->empty())
          class_children.reset();
      } else if (step.kind == glob_step_kind::literal) {
        const std::size_t index = literal_bytes.find(step.byte);
        literal_children.erase(literal_children.begin() + index);
        literal_bytes.erase(index, 1);
        literal_set.reset(static_cast<unsigned char>(step.byte));
      }
    }

    /// The offset of the first byte of `text` that has an edge, or `text.size()`.
    std::size_t find_edge_byte(std::string_view text) const {
      if (!class_children && literal_bytes.size() <= 1)
        return literal_bytes.empty() ? text.size()
                                     : std::min(text.find(literal_bytes[0]), text.size());
      const auto has_edge = [&](unsigned char byte) {
        return literal_set[byte] || (class_children && class_children->contains_byte(byte));
      };
      return std::ranges::find_if(text, has_edge) - text.begin();
    }

    std::size_t pattern_count = 0;
    /// The byte of each of `literal_children`, as a set and in their order.
    std::bitset<256> literal_set;
    std::string literal_bytes;
    std::vector<pattern_trie> literal_children;
    std::unique_ptr<byte_class_map<pattern_trie>> class_children;
    pattern_trie star_child;
    pattern_trie end_child;
  };

  /// Turns this leaf at `depth` into branches, down to the first step in which its patterns differ.
  template <class ReadSteps>
  void split_bucket(std::size_t depth, const ReadSteps& read_steps) {
    const bucket patterns = std::exchange(bucket_, {});
    boost::container::small_vector<glob_steps, max_bucket_size + 1> steps;
    for (const auto& [pattern, value] : patterns)
      steps.push_back(read_steps(*pattern));
    pattern_trie* node = this;
    for (; depth < steps[0].size(); ++depth) {
      node->branch_ = std::make_unique<branch>();
      node->branch_->pattern_count = patterns.size();
      const glob_step& first = steps[0][depth];
      if (std::ranges::any_of(steps, [&](const auto& other) { return other[depth] != first; })) {
        if (first.kind == glob_step_kind::literal)
          node->branch_->literal_children.reserve(patterns.size() + 1);
        for (std::size_t index = 0; const auto& entry : patterns)
          node->branch_->find_or_insert(steps[index++][depth]).bucket_.insert(entry);
        return;
      }
      node = &node->branch_->find_or_insert(first);
    }
    node->bucket_ = patterns;
  }

  void erase_below(const glob& pattern, const glob_step* step) {
    if (branch_ && --branch_->pattern_count <= merge_size) {
      leaf_list leaves;
      collect_leaves(leaves);
      for (const pattern_trie* leaf : leaves)
        bucket_.insert(leaf->bucket_.begin(), leaf->bucket_.end());
      branch_.reset();
    }
    if (!branch_) {
      bucket_.erase(&pattern);
      return;
    }
    pattern_trie& child = branch_->find_or_insert(*step);
    child.erase_below(pattern, step + 1);
    if (child.empty())
      branch_->erase_empty_child(*step);
  }

  void collect_leaves(leaf_list& leaves) const {
    if (!branch_)
      return leaves.push_back(this);
    const auto collect = [&](const pattern_trie& child) { child.collect_leaves(leaves); };
    std::ranges::for_each(branch_->literal_children, collect);
    if (branch_->class_children)
      branch_->class_children->for_each_value(collect);
    collect(branch_->star_child);
    collect(branch_->end_child);
  }

  /// True the first time that a search calls it on this node.
  bool mark_visited(const search& state) const {
    return std::exchange(last_search_id_, state.id) != state.id;
  }

  void search_node(std::string_view text, search& state) const {
    if (branch_)
      search_branch(text, state);
    else if (!bucket_.empty() && mark_visited(state))
      state.leaves.push_back(this);
  }

  void search_branch(std::string_view text, search& state) const {
    if (--state.budget < 0)
      return;
    if (!branch_->star_child.empty())
      branch_->star_child.search_after_star(text, state);
    if (text.empty())
      return branch_->end_child.search_node(text, state);
    const auto byte = static_cast<unsigned char>(text[0]);
    const auto descend = [&](const pattern_trie& child) {
      child.search_node(text.substr(1), state);
    };
    if (branch_->literal_set[byte])
      descend(branch_->literal_children[branch_->literal_bytes.find(text[0])]);
    if (branch_->class_children)
      branch_->class_children->for_each_containing(byte, descend);
  }

  void search_after_star(std::string_view text, search& state) const {
    if (!branch_)
      return search_node(text, state);
    // The first visit has the longest text, so a later one can find nothing new.
    if (!mark_visited(state))
      return;
    for (; state.budget >= 0; text.remove_prefix(1)) {
      text.remove_prefix(branch_->find_edge_byte(text));
      search_branch(text, state);
      if (text.empty())
        return;
    }
  }

  bucket bucket_;
  std::unique_ptr<branch> branch_;
  /// The last search that visited this node. The root's is the source of new ids.
  mutable std::uint64_t last_search_id_ = 0;
};

} // namespace troupe
