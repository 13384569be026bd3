#pragma once

#include "store/disk/disk.hpp"

#include <atomic>

namespace troupe {

/// Wraps a `disk` and holds part of its free space in the file `reserve`, where no other program
/// can take it. An operation that fails with `errc::disk_full` shrinks that file and is retried.
///
/// It has no lock: if two threads resize the file at once, the only effect is one more retry.
class reserved_disk final : public disk {
public:
  explicit reserved_disk(disk& inner) : inner_(inner) {}

  /// Creates, grows or shrinks the reserve file. Zero `bytes` removes it.
  std::expected<void, error> resize_reserve(std::uint64_t bytes);
  /// Reads the size of a reserve file that an earlier process left.
  std::expected<void, error> load_reserve_size();
  std::uint64_t get_reserve_bytes() const { return reserve_bytes_; }

  std::expected<std::vector<std::string>, error> list() override { return inner_.list(); }
  std::expected<void, error> create_and_lock() override { return inner_.create_and_lock(); }
  bool is_moved() override { return inner_.is_moved(); }
  std::expected<std::shared_ptr<file>, error> open(const std::string& name) override;
  std::expected<std::shared_ptr<file>, error> create(const std::string& name) override;
  std::expected<void, error> rename(const std::string& from, const std::string& to) override;
  std::expected<void, error> remove(const std::string& name) override {
    return inner_.remove(name);
  }
  std::expected<void, error> sync_directory() override { return inner_.sync_directory(); }
  /// Includes the reserve.
  std::uint64_t get_free_bytes() override;
  std::string get_path(const std::string& name) const override { return inner_.get_path(name); }

private:
  class retrying_file;

  template <class Operation>
  auto retry_with_reserve(Operation operation);
  /// Frees up to `bytes` of the reserve, and returns whether it freed any.
  std::expected<bool, error> release_reserve(std::uint64_t bytes);

  disk& inner_;
  std::atomic<std::uint64_t> reserve_bytes_ = 0;
  /// Odd during `resize_reserve`, when `reserve_bytes_` and the free space do not add up.
  std::atomic<std::uint64_t> resize_sequence_ = 0;
  std::atomic<std::uint64_t> free_bytes_before_resize_ = 0;
};

} // namespace troupe
