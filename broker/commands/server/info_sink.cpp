#include "broker/commands/server/info_sink.hpp"

namespace troupe {

void info_sink::add_bytes(std::string_view name, std::int64_t bytes, metric_family family) {
  add(name, bytes);
  auto amount = static_cast<double>(bytes);
  if (!family.name.empty())
    write_sample(family, {}, amount);
  const char* unit = "BKMGTP";
  for (; amount >= 1024; amount /= 1024)
    ++unit;
  add(fmt::format("{}_human", name), fmt::format("{:.{}f}{}", amount, *unit == 'B' ? 0 : 2, *unit));
}

void info_sink::add_status(std::string_view name, bool is_ok, metric_family family) {
  write_field(name, is_ok ? "ok" : "err");
  if (!family.name.empty())
    write_sample(family, {}, is_ok ? 1 : 0);
}

void info_sink::add_histogram(std::string_view name, const duration_histogram& histogram,
                              metric_family family, std::chrono::microseconds resolution) {
  const auto counts = histogram.get_bucket_counts();
  std::string text;
  for (std::size_t index = 0; index < decimal_buckets::bounds_us.size(); ++index)
    text += fmt::format("{}={},", decimal_buckets::bounds_us[index], counts[index]);
  write_field(name, text + fmt::format("inf={},sum={:.0f}", counts.back(), histogram.get_sum()));
  write_histogram(family, histogram, resolution);
}

} // namespace troupe
