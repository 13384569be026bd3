#pragma once

#include <cstdint> // Abseil uses it without including it.

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <string>
#include <vector>

namespace troupe {

/// Maps byte classes to values, and finds the classes that contain a byte in logarithmic time each.
/// A class is given as `glob_step::ranges`.
///
/// Invariant: `unions_` is a binary tree in heap order. Leaf i holds the bytes of `entries_[i]`,
/// and every other node holds the union of its two children.
template <class Value>
class byte_class_map {
public:
  bool empty() const { return entries_.empty(); }

  /// Adds a default value if the class is new. Invalidates references to other values.
  Value& find_or_insert(std::string_view ranges) {
    const auto [found, inserted] = indexes_.try_emplace(to_key(ranges), entries_.size());
    if (inserted) {
      if (entries_.size() == get_capacity())
        double_capacity();
      std::bitset<256> members;
      for (std::size_t offset = 0; offset < ranges.size(); offset += 2) {
        const auto first = static_cast<unsigned char>(ranges[offset]);
        const auto last = static_cast<unsigned char>(ranges[offset + 1]);
        members |= (~std::bitset<256>{} << first) & (~std::bitset<256>{} >> (255 - last));
      }
      set_leaf(entries_.size(), members);
      entries_.push_back({std::string{ranges}, Value{}});
    }
    return entries_[found->second].value;
  }

  /// The class must be present.
  void erase(std::string_view ranges) {
    const std::size_t index = indexes_.extract(to_key(ranges)).mapped();
    const std::size_t last_index = entries_.size() - 1;
    if (index != last_index) {
      entries_[index] = std::move(entries_.back());
      indexes_[entries_[index].ranges] = index;
      set_leaf(index, unions_[get_capacity() + last_index]);
    }
    set_leaf(last_index, {});
    entries_.pop_back();
  }

  /// Whether any class contains `byte`.
  bool contains_byte(unsigned char byte) const { return unions_[1][byte]; }

  template <class Visit>
  void for_each_containing(unsigned char byte, const Visit& visit, std::size_t root = 1) const {
    if (!unions_[root][byte])
      return;
    if (root >= get_capacity())
      return visit(entries_[root - get_capacity()].value);
    for_each_containing(byte, visit, 2 * root);
    for_each_containing(byte, visit, 2 * root + 1);
  }

  template <class Visit>
  void for_each_value(const Visit& visit) const {
    for (const entry& current : entries_)
      visit(current.value);
  }

private:
  struct entry {
    std::string ranges;
    Value value;
  };

  static absl::string_view to_key(std::string_view text) { return {text.data(), text.size()}; }

  std::size_t get_capacity() const { return unions_.size() / 2; }

  void set_leaf(std::size_t index, std::bitset<256> members) {
    std::size_t node = get_capacity() + index;
    unions_[node] = members;
    for (node /= 2; node > 0; node /= 2)
      unions_[node] = unions_[2 * node] | unions_[2 * node + 1];
  }

  void double_capacity() {
    const std::size_t old_capacity = get_capacity();
    unions_.resize(4 * old_capacity);
    std::copy_n(&unions_[old_capacity], old_capacity, &unions_[2 * old_capacity]);
    for (std::size_t node = 2 * old_capacity - 1; node > 0; --node)
      unions_[node] = unions_[2 * node] | unions_[2 * node + 1];
  }

  absl::flat_hash_map<std::string, std::size_t> indexes_;
  std::vector<entry> entries_;
  std::vector<std::bitset<256>> unions_ = std::vector<std::bitset<256>>(2);
};

} // namespace troupe
