#include "store/disk/reserved_disk.hpp"

#include "store/disk/format.hpp"
#include "store/disk/small_file.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

namespace troupe {

namespace {

/// Each retry of one operation releases twice as much as the one before.
constexpr std::uint64_t first_release_bytes = 16 * block_bytes;

} // namespace

template <class Operation>
auto reserved_disk::retry_with_reserve(Operation operation) {
  for (std::uint64_t bytes = first_release_bytes;; bytes *= 2) {
    auto result = operation();
    if (result || result.error().code() != errc::disk_full)
      return result;
    if (auto released = release_reserve(bytes); !released || !released.value()) {
      reserve_bytes_ = 0; // The file is empty, missing or cannot be truncated.
      return result;
    }
  }
}

class reserved_disk::retrying_file final : public file {
public:
  retrying_file(reserved_disk& owner, std::shared_ptr<file> inner)
      : owner_(owner), inner_(std::move(inner)) {}

  std::expected<std::uint64_t, error> size() override { return inner_->size(); }
  std::expected<void, error> read(std::uint64_t offset, std::span<char> buffer) override {
    return inner_->read(offset, buffer);
  }
  std::expected<void, error> write(std::uint64_t offset,
                                   std::span<const std::string_view> pieces) override {
    return owner_.retry_with_reserve([&] { return inner_->write(offset, pieces); });
  }
  std::expected<void, error> extend(std::uint64_t size) override {
    return owner_.retry_with_reserve([&] { return inner_->extend(size); });
  }
  std::expected<void, error> truncate(std::uint64_t size) override {
    return inner_->truncate(size);
  }
  /// Never retried: a second sync can report success for data that the first one lost.
  std::expected<void, error> sync() override { return inner_->sync(); }
  void drop_page_cache() override { inner_->drop_page_cache(); }
  bool is_linked() override { return inner_->is_linked(); }

private:
  reserved_disk& owner_;
  std::shared_ptr<file> inner_;
};

std::expected<std::shared_ptr<file>, error> reserved_disk::open(const std::string& name) {
  return std::shared_ptr<file>{std::make_shared<retrying_file>(*this, TRY(inner_.open(name)))};
}

std::expected<std::shared_ptr<file>, error> reserved_disk::create(const std::string& name) {
  auto created = TRY(retry_with_reserve([&] { return inner_.create(name); }));
  return std::shared_ptr<file>{std::make_shared<retrying_file>(*this, std::move(created))};
}

std::expected<void, error> reserved_disk::rename(const std::string& from, const std::string& to) {
  return retry_with_reserve([&] { return inner_.rename(from, to); });
}

std::expected<void, error> reserved_disk::load_reserve_size() {
  if (TRY(has_file(inner_, reserve_name)))
    reserve_bytes_ = TRY(TRY(inner_.open(reserve_name))->size());
  return {};
}

std::uint64_t reserved_disk::get_free_bytes() {
  const std::uint64_t sequence = resize_sequence_;
  const std::uint64_t bytes = inner_.get_free_bytes() + reserve_bytes_;
  return sequence % 2 == 0 && sequence == resize_sequence_ ? bytes
                                                           : free_bytes_before_resize_.load();
}

std::expected<void, error> reserved_disk::resize_reserve(std::uint64_t bytes) {
  free_bytes_before_resize_ = get_free_bytes();
  ++resize_sequence_;
  const absl::Cleanup end_resize = [this] { ++resize_sequence_; };
  const bool exists = TRY(has_file(inner_, reserve_name));
  if (!exists || bytes == 0)
    reserve_bytes_ = 0;
  if (bytes == 0)
    return exists ? inner_.remove(reserve_name) : std::expected<void, error>{};
  const auto reserve = TRY(exists ? inner_.open(reserve_name) : inner_.create(reserve_name));
  std::expected<void, error> resized =
      bytes > TRY(reserve->size()) ? reserve->extend(bytes) : reserve->truncate(bytes);
  reserve_bytes_ = TRY(reserve->size()); // A failed `extend` may have allocated a part.
  TRY(std::move(resized));
  TRY(reserve->sync());
  return exists ? std::expected<void, error>{} : inner_.sync_directory();
}

std::expected<bool, error> reserved_disk::release_reserve(std::uint64_t bytes) {
  const std::shared_ptr<file> reserve = TRY(inner_.open(reserve_name));
  const std::uint64_t size = TRY(reserve->size());
  const std::uint64_t remaining_bytes = size - std::min(size, bytes);
  TRY(reserve->truncate(remaining_bytes));
  reserve_bytes_ = remaining_bytes;
  return size > 0;
}

} // namespace troupe
