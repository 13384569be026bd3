#include "store/disk/member_file.hpp"

#include "store/disk/small_file.hpp"

#include <sstream>

namespace troupe {

namespace {

std::string encode(const member_file& member) {
  return append_checksum(
      fmt::format("{} {} {} {}", member.id, member.shard, member.store_id, member.promised_epoch));
}

} // namespace

std::expected<bool, error> has_member_file(disk& directory) {
  return has_file(directory, member_file_name);
}

std::expected<std::optional<member_file>, error> read_member_file(disk& directory) {
  const std::string text = TRY(read_small_file(directory, member_file_name));
  member_file member;
  std::istringstream{text} >> member.id >> member.shard >> member.store_id >> member.promised_epoch;
  return encode(member) == text ? std::optional{member} : std::nullopt;
}

std::expected<void, error> write_member_file(disk& directory, const member_file& member) {
  return write_small_file(directory, member_file_name, encode(member));
}

} // namespace troupe
