#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace troupe::cli {

/// A progress bar on standard error, if that is a terminal. The destructor erases it.
class progress_bar {
public:
  progress_bar(std::string_view label, std::uint64_t total);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void update(std::uint64_t completed);

private:
  using clock = std::chrono::steady_clock;

  std::string_view label_;
  std::uint64_t total_;
  bool is_visible_;
  clock::time_point started_at_ = clock::now();
  clock::time_point next_redraw_at_;
};

} // namespace troupe::cli
