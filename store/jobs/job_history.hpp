#pragma once

#include "store/jobs/job.hpp"

#include <vector>

// The list-valued attributes of a job. Each item type has its own codec.

namespace troupe {

/// Why an attempt failed, or why the job ended without one.
struct job_error {
  static constexpr job_attribute attribute = job_attribute::errors;
  static constexpr std::size_t max_items = 10;
  static constexpr std::size_t max_message_bytes = 4096;

  static job_error read(record_reader& in) {
    return {store_time{std::chrono::milliseconds{in.number()}}, in.text()};
  }
  void write(record_writer& out) const {
    out.number(time.time_since_epoch().count()).text(message.substr(0, max_message_bytes));
  }

  store_time time;
  std::string_view message;
};

/// How a worker ended a delivery, so that a repeated JOB.FAIL or JOB.RELEASE is idempotent.
struct settlement_record {
  static constexpr job_attribute attribute = job_attribute::settlements;
  static constexpr std::size_t max_items = 100;

  enum class verb : std::uint8_t { fail, release };

  static settlement_record read(record_reader& in) {
    return {in.number(), static_cast<verb>(in.number()), static_cast<job_state>(in.number())};
  }
  void write(record_writer& out) const {
    out.number(token).number(static_cast<unsigned>(call)).number(static_cast<unsigned>(state));
  }

  delivery_token token;
  verb call;
  job_state state;
};

/// A job that another waits for. It is in the same database.
struct job_parent {
  static constexpr job_attribute attribute = job_attribute::parents;
  static constexpr std::size_t max_items = 10'000;

  static job_parent read(record_reader& in) { return {in.text(), in.number(), in.text()}; }
  void write(record_writer& out) const { out.text(queue).number(number).text(custom_id); }
  job_id id() const { return {number, custom_id}; }

  std::string_view queue;
  job_number number;
  std::string_view custom_id;
};

/// The attribute `job_attribute::revival`.
struct job_revival {
  static job_revival decode(std::string_view bytes) {
    record_reader in{bytes};
    return {due_time::from_bits(static_cast<std::int64_t>(in.number())),
            store_time{std::chrono::milliseconds{in.number()}}};
  }
  std::string encode() const {
    return record_writer{}.number(due.get_bits()).number(deadline.time_since_epoch().count()).bytes;
  }

  due_time due;
  store_time deadline;
};

/// Whether `child` still waits for its parent of that index.
inline bool is_parent_awaited(const job& child, std::size_t index) {
  const std::string_view bits = child.get_attribute(job_attribute::awaited_parents);
  return index / 8 >= bits.size() || (bits[index / 8] >> index % 8 & 1) != 0;
}

/// Decodes a list attribute, oldest item first. Views are valid until the job's attributes change.
template <class Item>
std::vector<Item> decode_items(const job& owner) {
  std::vector<Item> items;
  for (record_reader in{owner.get_attribute(Item::attribute)}; !in.done();)
    items.push_back(Item::read(in));
  return items;
}

inline std::size_t count_awaited_parents(const job& child) {
  const auto bits = child.find_attribute(job_attribute::awaited_parents);
  if (!bits)
    return decode_items<job_parent>(child).size();
  std::size_t count = 0;
  for (const char byte : *bits)
    count += std::popcount(static_cast<unsigned char>(byte));
  return count;
}

/// Builds the attribute `job_attribute::awaited_parents`.
struct awaited_parents_writer {
  void add(bool is_awaited) {
    if (count % 8 == 0)
      bits.push_back(0);
    bits.back() = static_cast<char>(bits.back() | (is_awaited ? 1 : 0) << count++ % 8);
  }

  std::string bits;
  std::size_t count = 0;
};

/// Returns the list attribute with `item` appended, dropping the oldest item if it is full.
template <class Item>
std::string append_item(const job& owner, const Item& item) {
  record_reader in{owner.get_attribute(Item::attribute)};
  if (decode_items<Item>(owner).size() >= Item::max_items)
    Item::read(in);
  record_writer out{std::string{in.rest()}};
  item.write(out);
  return std::move(out.bytes);
}

} // namespace troupe
