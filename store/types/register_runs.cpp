#include "store/types/register_runs.hpp"

#include "store/base/bytes.hpp"
#include "store/base/vectorised.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::size_t max_short_zeros = 64;
constexpr std::size_t max_value_run = 4;

struct register_run {
  std::uint8_t value;
  std::size_t length;
  std::size_t bytes;
};

constexpr bool starts_long_run(std::uint8_t code) {
  return (code & 0xc0) == 0x40;
}

/// Returns a length above `register_count` for a truncated code, which fails validation.
register_run decode_run(std::string_view runs, std::size_t offset) {
  const std::uint8_t code = runs[offset];
  if (code >= 0x80)
    return {static_cast<std::uint8_t>((code >> 2 & 0x1f) + 1), (code & 3U) + 1, 1};
  if (!starts_long_run(code))
    return {0, code + 1U, 1};
  if (offset + 1 == runs.size())
    return {0, register_count + 1, 1};
  return {0, ((code & 0x3fU) << 8 | load<std::uint8_t>(&runs[offset + 1])) + 1, 2};
}

/// Writes one code, or nothing if `length` is 0.
char* put_run(char* to, std::uint8_t value, std::size_t length) {
  if (length == 0)
    return to;
  if (value == 0 && length > max_short_zeros)
    *to++ = static_cast<char>(0x40 | (length - 1) >> 8);
  *to++ = static_cast<char>(value == 0 ? length - 1 : 0x80 | (value - 1) << 2 | (length - 1));
  return to;
}

template <class Visit>
bool for_each_run(std::string_view runs, Visit visit) {
  std::size_t first = 0;
  for (std::size_t offset = 0; offset < runs.size();) {
    const register_run next = decode_run(runs, offset);
    if (first + next.length > register_count)
      return false;
    visit(first, next);
    first += next.length;
    offset += next.bytes;
  }
  return first == register_count;
}

struct run_location {
  std::size_t offset = 0;
  std::size_t first_register = 0;
  /// The offset of the previous run, or `offset` for the first run.
  std::size_t previous = 0;
};

/// Advances `location` by `Width` bytes at a time, without passing register `index`.
///
/// The second byte of a long run can have the bit pattern of a first byte. Two bytes of context
/// resolve this unless three consecutive bytes match, which no encoder writes; the loop stops
/// there.
template <std::size_t Width>
void skip_blocks(std::string_view runs, std::size_t index, run_location& location) {
  while (location.offset >= 2 && location.offset + Width < runs.size()) {
    const auto* codes = reinterpret_cast<const std::uint8_t*>(runs.data()) + location.offset;
    std::uint16_t low = 0;
    std::uint16_t high = 0;
    std::uint8_t ambiguous = 0;
    for (std::ptrdiff_t offset = 0; offset < std::ptrdiff_t{Width}; ++offset) {
      const auto long_mask = [&](int back) -> std::uint8_t {
        return starts_long_run(codes[offset - back]) ? 0xff : 0;
      };
      const std::uint8_t code = codes[offset];
      const std::uint8_t second = long_mask(1) & ~long_mask(2);
      const std::uint8_t first = long_mask(0) & ~second;
      const std::uint8_t run_length = (code & (code >= 0x80 ? 3 : 0x3f) & ~first) + 1;
      low += static_cast<std::uint8_t>((second & code) | (~second & run_length));
      high += static_cast<std::uint8_t>(first & code & 0x3f);
      ambiguous |= long_mask(0) & long_mask(1) & long_mask(2);
    }
    const auto is_second = [&](std::size_t offset) {
      return starts_long_run(codes[offset - 1]) && !starts_long_run(codes[offset - 2]);
    };
    const bool overhangs = is_second(Width);
    const std::size_t covered = low + (high << 8) + (overhangs ? codes[Width] : 0);
    if (ambiguous != 0 || location.first_register + covered > index)
      return;
    location.previous = location.offset + Width - (is_second(Width - 1) ? 2 : 1);
    location.offset += Width + (overhangs ? 1 : 0);
    location.first_register += covered;
  }
}

/// Returns the run that contains register `index`, or the end if the runs do not reach it.
run_location find_run(std::string_view runs, std::size_t index) {
  run_location location;
  const auto step = [&] {
    if (location.offset == runs.size())
      return false;
    const register_run next = decode_run(runs, location.offset);
    if (location.first_register + next.length > index)
      return false;
    location = {location.offset + next.bytes, location.first_register + next.length,
                location.offset};
    return true;
  };
  if (step() && step()) { // NOLINT(misc-redundant-expression): each call advances.
    location = run_vectorised([=]() {
      run_location reached = location;
      skip_blocks<128>(runs, index, reached);
      skip_blocks<16>(runs, index, reached);
      return reached;
    });
    while (step()) {
    }
  }
  return location;
}

/// Merges adjacent runs of equal value, examining the same number of codes as Redis.
void join_runs(register_edit& edit) {
  char* codes = edit.buffer.data();
  std::size_t offset = 0;
  for (int remaining_codes = 5; remaining_codes > 0 && offset + 1 < edit.size; --remaining_codes) {
    const register_run left = decode_run(edit.bytes(), offset);
    const register_run right = decode_run(edit.bytes(), offset + 1);
    if (left.value == 0 || left.value != right.value ||
        left.length + right.length > max_value_run) {
      offset += left.bytes;
      continue;
    }
    put_run(codes + offset + 1, left.value, left.length + right.length);
    std::memmove(codes + offset, codes + offset + 1, --edit.size - offset);
  }
}

} // namespace

bool are_runs_valid(std::string_view runs) {
  const run_location end = find_run(runs, register_count);
  return end.offset == runs.size() && end.first_register == register_count;
}

bool count_runs(std::string_view runs, register_histogram& histogram) {
  return for_each_run(
      runs, [&](std::size_t /*first*/, register_run run) { histogram[run.value] += run.length; });
}

bool merge_runs(std::string_view runs, register_array& registers) {
  return for_each_run(runs, [&](std::size_t first, register_run run) {
    for (std::size_t offset = first; run.value > 0 && offset < first + run.length; ++offset)
      registers[offset] = std::max(registers[offset], run.value);
  });
}

std::optional<std::string> encode_runs(const register_array& registers, std::size_t max_bytes) {
  std::string runs;
  for (std::size_t first = 0, end = 0; first < register_count; first = end) {
    const std::uint8_t value = registers[first];
    const std::size_t limit =
        value == 0 ? register_count : std::min(first + max_value_run, register_count);
    while (value == 0 && end + 8 <= limit && load<std::uint64_t>(&registers[end]) == 0)
      end += 8;
    while (end < limit && registers[end] == value)
      ++end;
    std::array<char, 2> code;
    runs.append(code.data(), put_run(code.data(), value, end - first));
    if (value > max_run_value || runs.size() > max_bytes)
      return std::nullopt;
  }
  return runs;
}

run_change update_run_register(std::string_view runs, register_update update,
                               std::size_t max_bytes) {
  using enum run_change::kind;
  if (update.value > max_run_value)
    return {needs_dense};
  const run_location location = find_run(runs, update.index);
  if (location.offset == runs.size())
    return {corrupt};
  const register_run old = decode_run(runs, location.offset);
  if (location.first_register + old.length > register_count)
    return {corrupt};
  if (old.value >= update.value)
    return {none};

  constexpr std::size_t max_mergeable_bytes = 8;
  const std::string_view before =
      runs.substr(location.previous, location.offset - location.previous);
  const std::string_view after = runs.substr(location.offset + old.bytes, max_mergeable_bytes);
  register_edit new_edit{location.previous, before.size() + old.bytes + after.size()};
  char* to = put(new_edit.buffer.data(), before);
  to = put_run(to, old.value, update.index - location.first_register);
  to = put_run(to, update.value, 1);
  to = put_run(to, old.value, location.first_register + old.length - update.index - 1);
  new_edit.size = put(to, after) - new_edit.buffer.data();
  if (new_edit.size > new_edit.removed &&
      runs.size() + new_edit.size - new_edit.removed > max_bytes)
    return {needs_dense};
  join_runs(new_edit);
  return {edit, new_edit};
}

} // namespace troupe
