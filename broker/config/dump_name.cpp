#include "broker/config/dump_name.hpp"

#include "store/disk/format.hpp"
#include "store/disk/manifest.hpp"
#include "store/disk/member_file.hpp"
#include "store/disk/reserved_disk.hpp"

#include <algorithm>
#include <array>

namespace troupe {

std::expected<void, error> set_dump_name(options& settings, std::string_view name) {
  if (name.contains('/') || name.contains('\0') || name == "." || name == "..")
    return error{"dbfilename can't be a path, just a filename"};
  const std::array reserved_names{snapshot_name, manifest_name, member_file_name, lock_name,
                                  reserve_name};
  if (std::ranges::contains(reserved_names, name) || name.starts_with("log-") ||
      name.ends_with(".tmp"))
    return make_error("'{}' is a reserved file name in the data directory", name);
  settings.dump_name = name;
  return {};
}

} // namespace troupe
