#include "broker/web/exposition.hpp"

#include "store/base/duration_histogram.hpp"

#include <fmt/compile.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace troupe {

namespace {

/// A longer value is truncated, and ends in a hash of the full value.
constexpr std::size_t max_label_bytes = 200;

/// Returns the size of the first character in bytes, or 0 if it is invalid UTF-8.
std::size_t get_utf8_character_size(std::string_view text) {
  rapidjson::MemoryStream input{text.data(), text.size()};
  unsigned character = 0;
  return rapidjson::UTF8<>::Decode(input, &character) ? input.Tell() : 0;
}

void append_sample(std::string& out, std::string_view name, std::string_view suffix,
                   std::string_view labels, double value) {
  const bool has_labels = !labels.empty();
  fmt::memory_buffer line;
  fmt::format_to(fmt::appender(line), FMT_COMPILE("troupe_{}{}{}{}{} {}\n"), name, suffix,
                 has_labels ? "{" : "", labels, has_labels ? "}" : "", value);
  out.append(line.data(), line.size());
}

std::string format_label(std::string_view name, std::string_view value) {
  std::string out = std::string{name} + "=\"";
  for (std::string_view rest = value.substr(0, max_label_bytes); !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    const std::size_t size = get_utf8_character_size(rest);
    if (size == 0 || byte < ' ' || byte == 0x7f || rest.starts_with("\\x"))
      out += fmt::format(R"(\\x{:02x})", byte);
    else if (byte == '"' || byte == '\\')
      out += {'\\', rest[0]};
    else
      out += rest.substr(0, size);
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  if (value.size() > max_label_bytes)
    out += fmt::format("...{:016x}", std::hash<std::string_view>{}(value));
  return out + '"';
}

} // namespace

std::string exposition::format_labels(std::initializer_list<metric_label> labels) {
  std::string text;
  for (const auto& [name, value] : labels)
    text += (text.empty() ? "" : ",") + format_label(name, value);
  return text;
}

void exposition::add_sample(metric_family family, std::string_view labels, double value) {
  append_sample(get_family_text(family, family.name.ends_with("_total") ? "counter" : "gauge"),
                family.name, "", labels, value);
}

void exposition::add_histogram(metric_family family, std::string_view labels,
                               std::span<const std::uint64_t> counts, double sum_us,
                               std::chrono::microseconds resolution) {
  std::string& out = get_family_text(family, "histogram");
  const std::string label_prefix = labels.empty() ? "" : std::string{labels} + ',';
  const auto add_bucket = [&](const auto& bound, double count) {
    append_sample(out, family.name, "_bucket",
                  fmt::format(FMT_COMPILE("{}le=\"{}\""), label_prefix, bound), count);
  };
  double cumulative_count = 0;
  for (std::size_t index = 0; const std::int64_t bound_us : decimal_buckets::bounds_us) {
    cumulative_count += static_cast<double>(counts[index++]);
    if (bound_us >= resolution.count())
      add_bucket(static_cast<double>(bound_us) / 1e6, cumulative_count);
  }
  cumulative_count += static_cast<double>(counts.back());
  add_bucket("+Inf", cumulative_count);
  append_sample(out, family.name, "_sum", labels, sum_us / 1e6);
  append_sample(out, family.name, "_count", labels, cumulative_count);
}

std::string& exposition::get_family_text(metric_family family, std::string_view type) {
  std::string& out = families_[family.name];
  if (out.empty())
    out = fmt::format("# HELP troupe_{0} {1}\n# TYPE troupe_{0} {2}\n", family.name, family.help,
                      type);
  return out;
}

std::string exposition::to_text() const {
  std::size_t size = 0;
  for (const auto& [name, lines] : families_)
    size += lines.size();
  std::string page;
  page.reserve(size);
  for (const auto& [name, lines] : families_)
    page += lines;
  return page;
}

} // namespace troupe
