#pragma once

#include "store/containers/field_record.hpp"

#include <optional>

namespace troupe {

/// A view of a block of fields in insertion order: a count, then the records. An empty block has no
/// fields.
template <bool WithValues>
class packed_fields {
public:
  using record = field_record<WithValues>;
  using header = std::uint16_t;

  explicit packed_fields(std::string_view block) : block_(block) {}

  std::size_t size() const { return block_.empty() ? 0 : load<header>(block_.data()); }

  std::optional<field> find(std::string_view name) const {
    std::size_t rank = 0;
    return find(name, rank);
  }
  /// Also adds to `rank` the number of fields before it.
  std::optional<field> find(std::string_view name, std::size_t& rank) const {
    for (const char* cursor = get_first_record(); cursor != block_.end(); ++rank) {
      const field item = record::take(cursor);
      // Names often share a prefix, so comparing the last byte avoids most `memcmp` calls.
      if (item.name.size() == name.size() && (name.empty() || item.name.back() == name.back()) &&
          item.name == name)
        return item;
    }
    return std::nullopt;
  }

  /// Returns the record offset of `item`, which must point into this block.
  std::size_t get_offset(field item) const {
    return item.value.end() - block_.begin() - record::get_encoded_size(item);
  }

  field at(std::size_t rank) const {
    const char* from = get_first_record();
    for (; rank > 0; --rank)
      record::take(from);
    return record::take(from);
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const char* from = get_first_record(); from != block_.end();)
      visit(record::take(from));
  }

private:
  const char* get_first_record() const {
    return block_.begin() + (block_.empty() ? 0 : sizeof(header));
  }

  std::string_view block_;
};

} // namespace troupe
