#include "support/temporary_directory.hpp"

#include <cstdlib>
#include <system_error>

namespace troupe {

temporary_directory::temporary_directory() {
  std::string name = std::filesystem::temp_directory_path() / "troupe-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  path_ = name;
}

temporary_directory::~temporary_directory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

} // namespace troupe
