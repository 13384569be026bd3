#pragma once

#include "store/base/hash.hpp"
#include "store/containers/hash_index.hpp"
#include "store/jobs/record_bytes.hpp"

#include <memory>

namespace troupe {

/// A non-owning hash index of records by `KeyOf(record)`, a name or a server-assigned number.
/// Unlike `hash_table`, it lets one record be in several tables under different keys, and allocates
/// nothing until first use. Visitors must not modify the table.
template <class Record, auto KeyOf>
class record_table {
public:
  using key_type = decltype(KeyOf(std::declval<Record>()));

  std::size_t size() const { return index_ ? index_->size() : 0; }

  /// Null if there is none.
  Record* find(key_type key) const {
    if (!index_)
      return nullptr;
    const auto found = index_->find(hash(key), [key](const void* item) {
      return KeyOf(*static_cast<const Record*>(item)) == key;
    });
    return found.bucket != nullptr ? static_cast<Record*>(found.bucket->item(found.slot)) : nullptr;
  }
  void prefetch(key_type key) const {
    if (index_)
      index_->prefetch(hash(key));
  }

  /// Its key must be new to the table.
  void insert(Record& record) {
    if (!index_)
      index_ = std::make_unique<index>();
    index_->insert(hash_record(&record), &record);
  }
  void erase(const Record& record) noexcept {
    const std::uint64_t cursor = hash_record(&record);
    index_->erase(cursor, index_->find(cursor, [&](const void* item) { return item == &record; }));
  }

  /// See `hash_table::visit_segment`.
  template <class Visit>
  std::uint64_t visit_segment(std::uint64_t from, Visit&& visit) const {
    if (!index_)
      return 0;
    return index_->visit_segment(from, [&](hash_segment& segment) {
      prefetched_items{segment}.for_each([&](void* item) { visit(*static_cast<Record*>(item)); });
    });
  }
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::uint64_t cursor = visit_segment(0, visit); cursor != 0;)
      cursor = visit_segment(cursor, visit);
  }

  /// See `hash_table::scan`.
  template <class Visit>
  std::uint64_t scan(std::uint64_t from, std::size_t count, Visit&& visit) const {
    const auto typed = [&](void* item) { visit(*static_cast<Record*>(item)); };
    return index_ ? index_->scan(from, count, typed) : 0;
  }

  /// See `hash_table::free_incrementally`.
  template <class Release>
  bool free_incrementally(std::size_t& budget, Release&& release) noexcept {
    return !index_ || index_->free_incrementally(
                          budget, [&](void* item) { release(static_cast<Record*>(item)); });
  }

private:
  struct index : hash_index, counted {
    index() : hash_index(hash_record) {}
  };

  static std::uint64_t hash(std::string_view name) { return hash_name(name); }
  static std::uint64_t hash(std::uint64_t number) {
    const __uint128_t product = __uint128_t{number} * 0x9e37'79b9'7f4a'7c15;
    return static_cast<std::uint64_t>(product ^ product >> 64) * 0xbf58'476d'1ce4'e5b9;
  }
  static std::uint64_t hash_record(const void* item) {
    return hash(KeyOf(*static_cast<const Record*>(item)));
  }

  std::unique_ptr<index> index_;
};

/// A record other than a job: a group, a producer or a cron entry.
class named_record : public counted {
public:
  explicit named_record(std::string_view name) : name_(name) {}

  static std::string_view get_record_name(const named_record& record) { return record.name_; }
  std::string_view name() const { return name_; }

  /// Differs from its queue's while a snapshot has yet to save it.
  bool generation() const { return generation_; }
  void set_generation(bool generation) { generation_ = generation; }

private:
  stored_string name_;
  bool generation_ = false;
};

template <class Record>
using named_table = record_table<Record, named_record::get_record_name>;

} // namespace troupe
