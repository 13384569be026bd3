#pragma once

#include "support/temporary_directory.hpp"

#include <fstream>
#include <sstream>

namespace troupe {

/// Empty if there is no such file.
inline std::string read_file_contents(const std::filesystem::path& file) {
  return (std::ostringstream{} << std::ifstream{file}.rdbuf()).str();
}

/// A temporary directory of text files.
struct test_files {
  std::string path(std::string_view name) const { return directory.path() / name; }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view text) const {
    std::ofstream{path(name)} << text;
    return path(name);
  }

  std::string read(std::string_view name) const { return read_file_contents(path(name)); }

  temporary_directory directory;
};

} // namespace troupe
