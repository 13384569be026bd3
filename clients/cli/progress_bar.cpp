#include "clients/cli/progress_bar.hpp"

#include "clients/cli/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace troupe::cli {

using namespace std::chrono_literals;

progress_bar::progress_bar(std::string_view label, std::uint64_t total)
    : label_(label), total_(total), is_visible_(total > 0 && ::isatty(STDERR_FILENO) != 0) {
  update(0);
}

progress_bar::~progress_bar() {
  if (is_visible_)
    std::fputs("\r\x1b[K", stderr);
}

void progress_bar::update(std::uint64_t completed) {
  constexpr std::size_t width = 30;
  if (!is_visible_ || clock::now() < next_redraw_at_)
    return;
  const auto now = clock::now();
  next_redraw_at_ = now + 100ms;
  const double fraction = static_cast<double>(completed) / static_cast<double>(total_);
  std::string line =
      fmt::format("\r{} [{:<{}}] {:3.0f}%", label_, std::string(completed * width / total_, '#'),
                  width, fraction * 100);
  if (completed > 0 && now - started_at_ > 1s)
    line += fmt::format(", {} remaining", format_duration(std::chrono::round<std::chrono::seconds>(
                                              (now - started_at_) * (1 - fraction) / fraction)));
  std::fputs((line + "\x1b[K").c_str(), stderr);
}

} // namespace troupe::cli
