#include "broker/config/text_file.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace troupe {

namespace {

constexpr std::string_view utf8_bom = "\xef\xbb\xbf";

using unique_stdio_file = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

error make_text_file_error(std::string_view verb, std::string_view path) {
  return make_error("cannot {} {}: {}", verb, path, std::generic_category().message(errno));
}

bool copy_file_permissions(int descriptor, const std::string& path) {
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0)
    return errno == ENOENT;
  // Only root can change the owner. Other users preserve at least the group, to which the mode's
  // group bits apply.
  return (::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
          ::fchown(descriptor, ::geteuid(), old.st_gid) == 0) &&
         ::fchmod(descriptor, old.st_mode & ALLPERMS) == 0;
}

} // namespace

std::expected<text_file, error> text_file::read(const std::string& path) {
  const unique_stdio_file source{std::fopen(path.c_str(), "re"), std::fclose};
  if (!source)
    return make_text_file_error("read", path);
  return read(*source, path);
}

std::expected<text_file, error> text_file::read(std::FILE& source, std::string_view name) {
  std::string text;
  std::array<char, 4096> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), &source)) {
    if (text.append(block.data(), count).size() > max_bytes)
      return make_error("{} is larger than {} MB", name, max_bytes >> 20);
  }
  if (std::ferror(&source) != 0)
    return make_text_file_error("read", name);
  if (text.contains('\0'))
    return make_error("{} is not plain text. If it is UTF-16, save it as UTF-8.", name);

  text_file file;
  if (text.starts_with(utf8_bom))
    file.byte_order_mark = utf8_bom;
  if (text.contains("\r\n"))
    file.line_end = "\r\n";
  file.lines = absl::StrSplit(
      absl::StrReplaceAll(text.substr(file.byte_order_mark.size()), {{"\r\n", "\n"}}),
      absl::ByAnyChar("\r\n"));
  if (file.lines.back().empty())
    file.lines.pop_back();
  return file;
}

std::expected<void, error> text_file::write(const std::string& path) const {
  std::string text{byte_order_mark};
  for (const std::string& line : lines)
    text.append(line).append(line_end);

  std::error_code path_error;
  const auto target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path), path_error);
  std::string temporary_path = target.string() + ".XXXXXX";
  const int descriptor = path_error ? -1 : ::mkostemp(temporary_path.data(), O_CLOEXEC);
  if (descriptor < 0)
    return make_text_file_error("write in the directory of", path);
  absl::Cleanup discard = [&] { ::unlink(temporary_path.c_str()); };
  const unique_stdio_file output{::fdopen(descriptor, "w"), std::fclose};
  if (!output || !copy_file_permissions(descriptor, target) ||
      std::fwrite(text.data(), 1, text.size(), output.get()) != text.size() ||
      std::fflush(output.get()) != 0 || ::fsync(descriptor) != 0 ||
      ::rename(temporary_path.c_str(), target.c_str()) != 0)
    return make_text_file_error("write", path);
  std::move(discard).Cancel();
  const unique_stdio_file parent_directory{std::fopen(target.parent_path().c_str(), "re"),
                                           std::fclose};
  if (!parent_directory || ::fsync(::fileno(parent_directory.get())) != 0)
    return make_text_file_error("sync the directory of", path);
  return {};
}

bool is_blank_or_comment(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t\f\v");
  return start == std::string_view::npos || line[start] == '#';
}

} // namespace troupe
