#include "store/jobs/settings.hpp"

#include "store/base/expect.hpp"

namespace troupe {

setting_values setting_values::decode(std::string_view bytes) {
  setting_values values;
  for (record_reader in{bytes}; !in.done();) {
    const std::uint64_t which = in.number();
    expect(which < count, "a stored setting is one that this release knows");
    values.set(static_cast<setting>(which), static_cast<std::int64_t>(in.number()));
  }
  return values;
}

std::string setting_values::encode() const {
  record_writer out;
  for (std::size_t index = 0; index < count; ++index)
    if (has(static_cast<setting>(index)))
      out.number(index).number(values_[index]);
  return std::move(out.bytes);
}

const setting_values& setting_values::defaults() {
  static const setting_values values = [] {
    setting_values result;
    result.set(setting::attempts, 10);
    result.set(setting::max_lost, 5);
    result.set(setting::backoff_base, 1'000);
    result.set(setting::backoff_max, 3'600'000);
    result.set(setting::lease, 30'000);
    result.set(setting::keep, default_keep_ms);
    result.set(setting::events_length, 10'000);
    return result;
  }();
  return values;
}

void setting_values::merge(const setting_values& changes) {
  for (std::size_t index = 0; index < count; ++index)
    if (const auto which = static_cast<setting>(index); changes.has(which))
      set(which, changes[which]);
}

} // namespace troupe
