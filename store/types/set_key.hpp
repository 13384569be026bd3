#pragma once

#include "store/containers/packed_integers.hpp"
#include "store/types/field_key.hpp"

namespace troupe {

/// A key that holds a set. An absent key reads as empty.
///
/// In addition to the encodings of `field_key`, a small set that has only ever held integers is
/// `packed_integers`. These are formatted on demand, so a visitor's argument is valid only during
/// the call. Views from `get_all_fields` and `scan` own their digits.
class set_key : public field_key<value_type::set> {
public:
  explicit set_key(const key& opened) : field_key(opened) {}

  std::size_t size() const { return is_integer_encoded() ? integers().size() : field_key::size(); }

  bool contains(std::string_view member) const {
    if (!is_integer_encoded())
      return find(member).has_value();
    const auto value = to_integer(member);
    return value && integers().find(*value).found;
  }

  /// Calls `visit(query, is_member)` for each of `queries`, which have a `name`.
  template <class Query, class Visit>
  void contains_each(std::span<Query> queries, Visit&& visit) const {
    if (is_large())
      return table().records().find_each(
          queries, [&](Query& query, const record* found) { visit(query, found != nullptr); });
    for (Query& query : queries)
      visit(query, contains(query.name));
  }

  template <class Visit>
  void for_each_field(Visit&& visit) const {
    if (!is_integer_encoded())
      return field_key::for_each_field(visit);
    const packed_integers block = integers();
    for (std::size_t rank = 0; rank < block.size(); ++rank)
      visit(field{number_text{block.at(rank)}});
  }

  /// Calls `visit(member)` for each. Copy the member to keep it.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for_each_field([&](field item) { visit(item.name); });
  }

  template <class Visit>
  void visit_random(random_source& random, Visit&& visit) const {
    if (is_integer_encoded())
      visit(field{number_text{integers().at(random.next_below(size()))}});
    else
      field_key::visit_random(random, visit);
  }

  field_views get_all_fields() const;
  field_views scan(std::uint64_t& cursor, std::size_t count) const;

  /// Returns whether the member is new.
  bool add(std::string_view member);
  /// Adds members to a key that is absent.
  void fill(std::span<const std::string_view> members);
  /// Returns true if `member` existed.
  bool remove(std::string_view member);

  static void save_packed(std::string_view payload, const key_writer& write);

private:
  bool is_integer_encoded() const {
    return !on_heap() && packed_integers::is_encoding_of(packed());
  }
  packed_integers integers() const { return packed_integers{packed()}; }

  bool insert_integer(std::int64_t value, std::size_t rank);
};

} // namespace troupe
