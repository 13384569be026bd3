#include "store/disk/format.hpp"

#include <algorithm>
#include <climits>
#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

namespace troupe {

namespace {

namespace fs = std::filesystem;

error make_system_error(std::string_view action, const fs::path& path, int code = errno) {
  const bool is_disk_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  return {is_disk_full ? errc::disk_full : errc::generic,
          fmt::format("cannot {} {}: {}", action, path.string(),
                      std::generic_category().message(code))};
}

std::expected<void, error> check_system_call(long result, std::string_view action,
                                             const fs::path& path) {
  if (result < 0)
    return make_system_error(action, path);
  return {};
}

class posix_file final : public file {
public:
  static std::expected<std::shared_ptr<posix_file>, error> open(const fs::path& path, int flags) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
    TRY(check_system_call(descriptor, "open", path));
    return std::make_shared<posix_file>(descriptor, path);
  }

  posix_file(int descriptor, fs::path path) : descriptor(descriptor), path_(std::move(path)) {}
  ~posix_file() override { ::close(descriptor); }

  std::expected<std::uint64_t, error> size() override {
    struct stat status{};
    TRY(check_system_call(::fstat(descriptor, &status), "stat", path_));
    return static_cast<std::uint64_t>(status.st_size);
  }

  std::expected<void, error> read(std::uint64_t offset, std::span<char> buffer) override {
    while (!buffer.empty()) {
      const ssize_t count = ::pread(descriptor, buffer.data(), buffer.size(), offset);
      if (count == 0)
        return make_system_error("read", path_, ENODATA);
      TRY(check_system_call(count, "read", path_));
      offset += count;
      buffer = buffer.subspan(count);
    }
    return {};
  }

  std::expected<void, error> write(std::uint64_t offset,
                                   std::span<const std::string_view> pieces) override {
    std::vector<iovec> vectors;
    vectors.reserve(pieces.size());
    for (const std::string_view piece : pieces)
      vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
    for (std::span<iovec> remaining = vectors; !remaining.empty();) {
      const ssize_t count =
          ::pwritev(descriptor, remaining.data(), std::min<int>(remaining.size(), IOV_MAX), offset);
      TRY(check_system_call(count, "write", path_));
      offset += count;
      std::size_t written_bytes = count;
      for (; !remaining.empty() && written_bytes >= remaining[0].iov_len;
           remaining = remaining.subspan(1))
        written_bytes -= remaining[0].iov_len;
      if (written_bytes > 0)
        remaining[0] = {static_cast<char*>(remaining[0].iov_base) + written_bytes,
                        remaining[0].iov_len - written_bytes};
    }
    return {};
  }

  std::expected<void, error> extend(std::uint64_t size) override {
    if (const int code = ::posix_fallocate(descriptor, 0, static_cast<off_t>(size)); code != 0)
      return make_system_error("extend", path_, code);
    return {};
  }

  std::expected<void, error> truncate(std::uint64_t size) override {
    return check_system_call(::ftruncate(descriptor, static_cast<off_t>(size)), "truncate", path_);
  }

  std::expected<void, error> sync() override {
    return check_system_call(::fdatasync(descriptor), "sync", path_);
  }
  void drop_page_cache() override { ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED); }
  /// Not `fstat`: a query of the timestamps makes the next write update the inode.
  bool is_linked() override {
    struct statx status{};
    return ::statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) < 0 ||
           status.stx_nlink > 0;
  }

  const int descriptor;

private:
  fs::path path_;
};

std::expected<void, error> sync_directory_at(const fs::path& path) {
  return check_system_call(::fsync(TRY(posix_file::open(path, O_RDONLY))->descriptor), "sync",
                           path);
}

/// Durably creates the directory `path` and its parents.
std::expected<void, error> make_directories(const fs::path& path) {
  if (std::error_code ignored; fs::exists(path, ignored))
    return {};
  TRY(make_directories(path.parent_path()));
  if (::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST)
    return make_system_error("create the directory", path);
  return sync_directory_at(path.parent_path());
}

class posix_directory final : public disk {
public:
  posix_directory(fs::path path, std::string snapshot_link_name)
      : path_(std::move(path)), snapshot_link_name_(std::move(snapshot_link_name)) {}

  std::expected<std::vector<std::string>, error> list() override {
    std::vector<std::string> names;
    std::error_code error_code;
    for (fs::directory_iterator iterator{path_, error_code};
         !error_code && iterator != end(iterator); iterator.increment(error_code))
      names.push_back(iterator->path().filename());
    if (error_code && error_code != std::errc::no_such_file_or_directory)
      return make_system_error("list", path_, error_code.value());
    return names;
  }

  std::expected<void, error> create_and_lock() override {
    if (directory_ && directory_->is_linked())
      return check_not_moved();
    if (directory_ && !TRY(list()).empty())
      return make_error("{} was replaced by another directory", path_.string());
    TRY(make_directories(path_));
    auto directory = TRY(posix_file::open(path_, O_RDONLY | O_DIRECTORY));
    // This lock outlasts a removal of the lock file, but NFS does not share it between machines.
    TRY(lock(*directory));
    auto lock_file = TRY(create_file(lock_name, 0));
    TRY(lock(*lock_file));
    directory_ = std::move(directory);
    lock_file_ = std::move(lock_file);
    return {};
  }

  bool is_moved() override {
    struct stat claimed{};
    struct stat current{};
    if (!directory_ || ::fstat(directory_->descriptor, &claimed) < 0 || claimed.st_nlink == 0)
      return false;
    if (::stat(path_.c_str(), &current) < 0)
      return errno == ENOENT;
    return current.st_dev != claimed.st_dev || current.st_ino != claimed.st_ino;
  }

  std::expected<std::shared_ptr<file>, error> open(const std::string& name) override {
    return std::shared_ptr<file>{TRY(posix_file::open(path_ / name, O_RDWR))};
  }
  std::expected<std::shared_ptr<file>, error> create(const std::string& name) override {
    TRY(check_claimed_path());
    return std::shared_ptr<file>{TRY(create_file(name, O_TRUNC))};
  }
  std::expected<void, error> rename(const std::string& from, const std::string& to) override {
    TRY(check_claimed_path());
    const bool replaces_link = to == snapshot_name && !snapshot_link_name_.empty();
    if (replaces_link && from != snapshot_link_name_)
      TRY(rename_foreign_file());
    TRY(check_system_call(::rename((path_ / from).c_str(), (path_ / to).c_str()), "rename",
                          path_ / from));
    if (replaces_link)
      link_snapshot(path_, snapshot_link_name_);
    return {};
  }
  std::expected<void, error> remove(const std::string& name) override {
    TRY(check_claimed_path());
    return check_system_call(::unlink((path_ / name).c_str()), "remove", path_ / name);
  }
  std::expected<void, error> sync_directory() override {
    return directory_ ? check_system_call(::fsync(directory_->descriptor), "sync", path_)
                      : sync_directory_at(path_);
  }

  std::uint64_t get_free_bytes() override {
    std::error_code error_code;
    const fs::space_info space = fs::space(path_, error_code);
    // A file system that reports no size, such as ramfs, is full only when a write fails.
    constexpr std::uint64_t unlimited_bytes = std::uint64_t{1} << 60;
    return error_code || space.capacity == 0 ? unlimited_bytes
                                             : std::min(space.available, unlimited_bytes);
  }
  std::string get_path(const std::string& name) const override {
    return name.empty() ? path_ : path_ / name;
  }

private:
  std::expected<void, error> lock(const posix_file& target) const {
    if (::flock(target.descriptor, LOCK_EX | LOCK_NB) == 0)
      return {};
    return errno == EWOULDBLOCK
               ? make_error("another server is using {}. Stop it, or choose another "
                            "directory with --dir.",
                            path_.string())
               : make_system_error("lock", path_);
  }

  /// Keeps any other file that has the link's name, such as a dump that Redis wrote.
  std::expected<void, error> rename_foreign_file() const {
    const fs::path link_path = path_ / snapshot_link_name_;
    std::error_code ignored;
    if (!fs::exists(link_path, ignored) ||
        fs::equivalent(link_path, path_ / snapshot_name, ignored))
      return {};
    std::string new_path = link_path.string() + ".old";
    for (int number = 2; fs::exists(new_path, ignored); ++number)
      new_path = fmt::format("{}.old{}", link_path.string(), number);
    return check_system_call(::rename(link_path.c_str(), new_path.c_str()), "rename", link_path);
  }

  std::expected<void, error> check_not_moved() {
    if (is_moved())
      return make_error("{} was moved while the server was running", path_.string());
    return {};
  }

  /// A directory that has replaced the claimed one at `path_` must not be changed.
  std::expected<void, error> check_claimed_path() {
    if (directory_ && !directory_->is_linked())
      return make_error("{} was removed while the server was running", path_.string());
    return check_not_moved();
  }

  std::expected<std::shared_ptr<posix_file>, error> create_file(const std::string& name,
                                                                int flags) const {
    auto created = TRY(posix_file::open(path_ / name, O_RDWR | O_CREAT | O_NOFOLLOW | flags));
    // After a repair or an import by root, the directory's own user must still be able to start.
    if (struct stat owner{};
        ::geteuid() == 0 && ::stat(path_.c_str(), &owner) == 0 && owner.st_uid != 0)
      TRY(check_system_call(::fchown(created->descriptor, owner.st_uid, owner.st_gid),
                            "set the owner of", path_ / name));
    return created;
  }

  const fs::path path_;
  const std::string snapshot_link_name_;
  std::shared_ptr<posix_file> directory_;
  std::shared_ptr<posix_file> lock_file_;
};

} // namespace

std::unique_ptr<disk> open_data_directory(const std::string& path, std::string snapshot_link_name) {
  return std::make_unique<posix_directory>(fs::absolute(path).lexically_normal(),
                                           std::move(snapshot_link_name));
}

void link_snapshot(const std::string& path, const std::string& link_name) {
  const fs::path directory{path};
  const fs::path temporary_path = directory / "link.tmp";
  ::unlink(temporary_path.c_str());
  if (::link((directory / snapshot_name).c_str(), temporary_path.c_str()) < 0 ||
      ::rename(temporary_path.c_str(), (directory / link_name).c_str()) < 0)
    ::unlink((directory / link_name).c_str());
  ::unlink(temporary_path.c_str()); // Renaming a link onto another of the same file leaves both.
}

} // namespace troupe
