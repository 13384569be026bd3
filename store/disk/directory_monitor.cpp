#include "store/disk/directory_monitor.hpp"

#include "store/disk/manifest.hpp"

namespace troupe {

void directory_monitor::start_check() {
  struct check_result {
    bool is_moved = false;
    std::optional<std::string> removed_name;
  };
  if (std::exchange(is_checking_, true))
    return;
  const auto result = std::make_shared<check_result>();
  io_.offload(
      scheduler::io_queue::background,
      [&directory = directory_, result]() -> std::expected<void, error> {
        auto removed_name = find_removed_file(directory);
        result->is_moved = directory.is_moved();
        result->removed_name = TRY(std::move(removed_name));
        return {};
      },
      [this, result](const std::expected<void, error>& /*read errors prove nothing*/) {
        is_checking_ = false;
        if (result->is_moved)
          listener_.on_directory_moved();
        else if (result->removed_name)
          listener_.on_file_removed(*result->removed_name);
      });
}

} // namespace troupe
