#include "store/types/sparse_string.hpp"

#include "store/keys/value_saver.hpp"

#include <algorithm>

namespace troupe {

namespace {

template <class... Arguments>
std::shared_ptr<bit_page> make_page(const Arguments&... arguments) {
  return std::allocate_shared<bit_page>(counted_allocator<bit_page>{}, arguments...);
}

} // namespace

/// Saves a copy, one page at a time, as the positions of its set bits or as bytes, whichever is
/// smaller.
class sparse_string::page_saver final : public value_saver {
public:
  page_saver(const key_writer& key, const sparse_string& value) : value_saver(key) {
    scratch = value.copy();
    constexpr char zero = 0;
    write(effect::string_write_bits, value.size() - 1, std::string_view{&zero, 1});
  }

  bool save_until(std::size_t size) override {
    const slot_list& pages = get_snapshot().pages_;
    while (next_ < pages.size() && write.out.output.size() < size)
      save(pages[next_++]);
    return next_ == pages.size();
  }

private:
  const sparse_string& get_snapshot() const { return static_cast<const sparse_string&>(*scratch); }

  void save(const slot& page_slot) const {
    if (page_slot.page->cardinality() > bit_page::bytes / 2) {
      const std::size_t offset = page_slot.first_bit / 8;
      std::string bytes(std::min(bit_page::bytes, get_snapshot().size() - offset), '\0');
      get_snapshot().read(offset, bytes);
      return write(effect::string_write_bits, offset, std::string_view{bytes});
    }
    std::vector<std::uint32_t> gaps;
    std::uint32_t previous = 0;
    page_slot.page->walk({0, bit_page::bits}, [&](std::uint32_t bit) {
      gaps.push_back(bit - std::exchange(previous, bit));
      return true;
    });
    write(effect::string_add_bits, page_slot.first_bit, std::span<const std::uint32_t>{gaps});
  }

  std::size_t next_ = 0;
};

sparse_string::sparse_string(std::string_view start, std::size_t size)
    : heap_string(true), size_(size) {
  write(0, start);
}

bool sparse_string::free_incrementally(std::size_t& budget) noexcept {
  constexpr std::uint64_t max_frees_per_page = 128;
  for (; !pages_.empty() && budget > 0; pages_.pop_back())
    budget -= std::min({budget, 4 + 2 * pages_.back().page->cardinality(), max_frees_per_page});
  return pages_.empty();
}

std::unique_ptr<sparse_string> sparse_string::copy() const {
  auto result = std::make_unique<sparse_string>("", size_);
  result->pages_ = pages_;
  result->ones_ = ones_;
  result->page_bytes_ = page_bytes_;
  return result;
}

std::unique_ptr<value_saver> sparse_string::start_saving(const key_writer& key) {
  return std::make_unique<page_saver>(key, *this);
}

std::size_t sparse_string::find_page_index(std::uint64_t bit) const {
  if (const std::size_t number = bit / bit_page::bits;
      number < pages_.size() && pages_[number].first_bit == number * bit_page::bits)
    return number; // No page before it is missing.
  return std::ranges::lower_bound(pages_, bit - bit % bit_page::bits, {}, &slot::first_bit) -
         pages_.begin();
}

/// Calls `visit(slot, part)` for each page in `range`, until it returns false. `part` is relative
/// to the page.
template <class Visit>
void sparse_string::for_each_page(bit_range range, Visit visit) const {
  for (const slot& page_slot : std::span{pages_}.subspan(find_page_index(range.first))) {
    if (page_slot.first_bit >= range.end)
      return;
    if (!visit(page_slot,
               bit_range{std::max(range.first, page_slot.first_bit) - page_slot.first_bit,
                         std::min(range.end - page_slot.first_bit, bit_page::bits)}))
      return;
  }
}

template <class Change>
void sparse_string::change_page(std::uint64_t bit, Change change) {
  const std::uint64_t first_bit = bit - bit % bit_page::bits;
  auto position = pages_.begin() + find_page_index(bit);
  if (position == pages_.end() || position->first_bit != first_bit) {
    position = pages_.insert(position, {first_bit, make_page()});
  } else {
    ones_ -= position->page->cardinality();
    page_bytes_ -= position->page->memory_bytes();
    if (position->page.use_count() > 1)
      position->page = make_page(*position->page);
  }
  change(*position->page);
  ones_ += position->page->cardinality();
  if (position->page->cardinality() > 0)
    page_bytes_ += position->page->memory_bytes();
  else
    pages_.erase(position);
}

bool sparse_string::test(std::uint64_t bit) const {
  const std::size_t index = find_page_index(bit);
  return index < pages_.size() && pages_[index].first_bit <= bit &&
         pages_[index].page->test(bit % bit_page::bits);
}

std::uint64_t sparse_string::count(bit_range range) const {
  if (range.end - range.first == size_ * 8)
    return ones_;
  std::uint64_t ones = 0;
  for_each_page(range, [&](const slot& page_slot, bit_range part) {
    ones += page_slot.page->count(part);
    return true;
  });
  return ones;
}

std::optional<std::uint64_t> sparse_string::find(bool value, bit_range range) const {
  std::uint64_t found = value ? range.end : range.first;
  bool searching = true;
  for_each_page(range, [&](const slot& page_slot, bit_range part) {
    page_slot.page->walk(part, [&](std::uint32_t bit) {
      searching = !value && page_slot.first_bit + bit == found;
      if (value || searching)
        found = page_slot.first_bit + bit + (value ? 0 : 1);
      return searching;
    });
    return searching;
  });
  return found < range.end ? std::optional{found} : std::nullopt;
}

void sparse_string::read(std::size_t offset, std::span<char> to) const {
  std::ranges::fill(to, '\0');
  for_each_page({offset * 8, (offset + to.size()) * 8}, [&](const slot& page_slot, bit_range part) {
    page_slot.page->walk(part, [&](std::uint32_t bit) {
      to[(page_slot.first_bit + bit) / 8 - offset] |= static_cast<char>(get_bit_mask(bit));
      return true;
    });
    return true;
  });
}

void sparse_string::set(std::uint64_t bit, bool value) {
  change_page(bit, [&](bit_page& page) { page.set(bit % bit_page::bits, value); });
}

void sparse_string::write(std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, bit_page::bytes - offset % bit_page::bytes);
    change_page(offset * 8, [&](bit_page& page) { page.write(offset % bit_page::bytes, part); });
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

void sparse_string::combine(bit_operation operation, const sparse_string& other) {
  slot_list result;
  auto left = pages_.cbegin();
  auto right = other.pages_.cbegin();
  while (left != pages_.end() || right != other.pages_.end()) {
    const std::uint64_t left_bit = left != pages_.end() ? left->first_bit : UINT64_MAX;
    const std::uint64_t right_bit = right != other.pages_.end() ? right->first_bit : UINT64_MAX;
    if (left_bit == right_bit) {
      if (auto page = make_page(operation, *left++->page, *right++->page); page->cardinality() > 0)
        result.push_back({left_bit, std::move(page)});
    } else if (const slot& unpaired = left_bit < right_bit ? *left++ : *right++;
               operation != bit_operation::conjunction) {
      result.push_back(unpaired);
    }
  }
  pages_ = std::move(result);
  grow_to(other.size_);
  ones_ = page_bytes_ = 0;
  for (const slot& page_slot : pages_) {
    ones_ += page_slot.page->cardinality();
    page_bytes_ += page_slot.page->memory_bytes();
  }
}

} // namespace troupe
