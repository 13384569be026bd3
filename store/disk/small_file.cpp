#include "store/disk/small_file.hpp"

#include "store/disk/format.hpp"

#include <algorithm>

namespace troupe {

std::expected<bool, error> has_file(disk& directory, const std::string& name) {
  return std::ranges::contains(TRY(directory.list()), name);
}

std::string append_checksum(std::string_view fields) {
  return fmt::format("{} {}\n", fields, checksum(fields));
}

std::expected<std::string, error> read_small_file(disk& directory, const std::string& name) {
  if (!TRY(has_file(directory, name)))
    return std::string{};
  const std::shared_ptr<file> contents = TRY(directory.open(name));
  const std::uint64_t size = TRY(contents->size());
  std::string text(std::min(size, block_bytes), '\0');
  TRY(contents->read(0, text));
  return text;
}

std::expected<std::string, error> stage_small_file(disk& directory, const std::string& name,
                                                   std::string_view text) {
  std::string temporary_name = name + ".tmp";
  const std::shared_ptr<file> contents = TRY(directory.create(temporary_name));
  TRY(contents->write(0, std::array{text}));
  TRY(contents->sync());
  return temporary_name;
}

std::expected<void, error> write_small_file(disk& directory, const std::string& name,
                                            std::string_view text) {
  return publish(directory, TRY(stage_small_file(directory, name, text)), name);
}

} // namespace troupe
