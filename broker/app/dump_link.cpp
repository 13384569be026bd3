#include "broker/app/dump_link.hpp"

#include "broker/config/options.hpp"
#include "store/disk/manifest.hpp"
#include "store/disk/member_file.hpp"
#include "store/disk/persistence.hpp"

#include <spdlog/spdlog.h>

#include <fstream>

namespace troupe {

namespace fs = std::filesystem;

namespace {

/// None unless the file is a snapshot. The salt differs between any two snapshots.
std::optional<std::uint64_t> read_snapshot_salt(const fs::path& path) {
  file_header header{.magic{}};
  if (std::error_code ignored; fs::is_regular_file(path, ignored))
    std::ifstream{path}.read(reinterpret_cast<char*>(&header), sizeof(header));
  if (header.magic != file_header{}.magic || header.kind != file_kind::snapshot)
    return std::nullopt;
  return header.salt;
}

} // namespace

dump_link::dump_link(const options& settings)
    : directory_(settings.dir), name_(settings.dump_name) {
  if (std::error_code ignored; name_.empty() && fs::exists(directory_ / "dump.rdb", ignored))
    name_ = "dump.rdb";
}

std::expected<void, error> dump_link::restore_snapshot(disk& data_directory) const {
  if (directory_.empty())
    return {};
  const std::vector<std::string> names = TRY(data_directory.list());
  if (std::ranges::contains(names, snapshot_name))
    return {};
  const bool is_new = !TRY(holds_data(data_directory));
  if (!is_new && !TRY(read_manifest(data_directory)).value_or(manifest{}).has_snapshot)
    return {};
  if (!name_.empty() && is_snapshot_file(directory_ / name_)) {
    TRY(data_directory.create_and_lock());
    TRY(data_directory.rename(name_, snapshot_name));
    return data_directory.sync_directory();
  }
  for (const std::string& name : names)
    if (is_new && !is_temporary_file(name) && is_snapshot_file(directory_ / name))
      return make_error(
          "{} is a snapshot in a directory that has no other data. To restore it, rename "
          "it to '{}'. To start empty, name another directory with --dir.",
          data_directory.get_path(name), snapshot_name);
  return {};
}

void dump_link::update() const {
  if (name_.empty())
    return;
  const fs::path path = directory_ / name_;
  const auto salt = read_snapshot_salt(directory_ / snapshot_name);
  if (std::error_code ignored;
      fs::exists(path, ignored) && (!salt || read_snapshot_salt(path) != salt))
    spdlog::warn("{0} is not this server's snapshot. The next snapshot takes its name, which "
                 "dbfilename gives, and it becomes {0}.old",
                 path.string());
  else if (salt)
    link_snapshot(directory_, name_);
}

bool is_snapshot_file(const fs::path& path) {
  return read_snapshot_salt(path).has_value();
}

} // namespace troupe
