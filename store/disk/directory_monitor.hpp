#pragma once

#include "store/disk/disk.hpp"
#include "store/disk/scheduler.hpp"

namespace troupe {

/// Detects that a running server's data directory was moved, or that a required file was removed.
class directory_monitor {
public:
  class listener {
  public:
    virtual ~listener() = default;
    virtual void on_directory_moved() = 0;
    virtual void on_file_removed(const std::string& name) = 0;
  };

  directory_monitor(disk& directory, scheduler& io, listener& owner)
      : directory_(directory), io_(io), listener_(owner) {}

  /// Starts a check, unless one is running. It runs on the background queue, as the server's own
  /// renames and removals do, so it never observes one in progress.
  void start_check();

private:
  disk& directory_;
  scheduler& io_;
  listener& listener_;
  bool is_checking_ = false;
};

} // namespace troupe
