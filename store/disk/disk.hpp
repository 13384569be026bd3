#pragma once

#include "store/base/error.hpp"

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace troupe {

/// An open file. What is written survives a power cut only after `sync`. Running out of space is
/// `errc::disk_full`.
class file {
public:
  virtual ~file() = default;

  virtual std::expected<std::uint64_t, error> size() = 0;
  /// Fills all of `buffer`.
  virtual std::expected<void, error> read(std::uint64_t offset, std::span<char> buffer) = 0;
  virtual std::expected<void, error> write(std::uint64_t offset,
                                           std::span<const std::string_view> pieces) = 0;
  /// Extends the file to `size` with zeros, allocating the space without writing it.
  virtual std::expected<void, error> extend(std::uint64_t size) {
    return write(size - 1, std::array{std::string_view{"\0", 1}});
  }
  /// Shortens the file to `size`, and frees the rest of its space.
  virtual std::expected<void, error> truncate(std::uint64_t size) = 0;
  virtual std::expected<void, error> sync() = 0;
  /// Makes later reads come from the device. After a failed sync, the page cache holds data that
  /// the device lacks.
  virtual void drop_page_cache() {}
  /// False once the file has been removed, after which a restart cannot find what is written to it.
  virtual bool is_linked() { return true; }
};

/// The data directory. It is injected so that tests can simulate a full disk and power loss.
/// Creations, renames and removals are durable only after `sync_directory`. Thread-safe.
class disk {
public:
  virtual ~disk() = default;

  /// The file names in the directory; empty if it does not exist.
  virtual std::expected<std::vector<std::string>, error> list() = 0;
  /// Creates the directory if it does not exist, and locks it against other servers.
  virtual std::expected<void, error> create_and_lock() = 0;
  /// Whether the claimed directory still exists, but no longer at its path.
  virtual bool is_moved() { return false; }

  virtual std::expected<std::shared_ptr<file>, error> open(const std::string& name) = 0;
  /// Truncates any existing file called `name`.
  virtual std::expected<std::shared_ptr<file>, error> create(const std::string& name) = 0;
  /// Atomically replaces any file called `to`.
  virtual std::expected<void, error> rename(const std::string& from, const std::string& to) = 0;
  virtual std::expected<void, error> remove(const std::string& name) = 0;
  virtual std::expected<void, error> sync_directory() = 0;

  virtual std::uint64_t get_free_bytes() = 0;
  /// The path of the file `name`, for messages.
  virtual std::string get_path(const std::string& name) const = 0;
};

/// A directory of the real file system, private to the user. Unless `snapshot_link_name` is empty,
/// it becomes a hard link to each new snapshot.
std::unique_ptr<disk> open_data_directory(const std::string& path,
                                          std::string snapshot_link_name = {});

/// Makes `link_name` in the directory `path` a hard link to the snapshot, or else removes it.
void link_snapshot(const std::string& path, const std::string& link_name);

} // namespace troupe
