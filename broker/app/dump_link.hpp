#pragma once

#include "store/disk/disk.hpp"

#include <filesystem>

namespace troupe {

struct options;

/// The file that `dbfilename` names. It is a hard link to the snapshot, so that scripts written for
/// Redis back up and restore current data.
class dump_link {
public:
  dump_link() = default;
  /// There is a link if the option is set, or a file has its default name.
  explicit dump_link(const options& settings);

  /// Empty if there is no link.
  const std::string& get_name() const { return name_; }

  /// Before loading: makes the file the snapshot, if the directory has no data or has lost its
  /// snapshot. Fails if it has no data, but a snapshot under another name.
  std::expected<void, error> restore_snapshot(disk& data_directory) const;
  /// After loading: links the snapshot, unless another file has the name. The data directory
  /// renames that one at the next snapshot.
  void update() const;

private:
  std::filesystem::path directory_;
  std::string name_;
};

/// Whether the file starts with the header of one of Troupe's snapshots.
bool is_snapshot_file(const std::filesystem::path& path);

} // namespace troupe
