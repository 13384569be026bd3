#include "store/types/hyperloglog_key.hpp"

#include "store/types/register_runs.hpp"

namespace troupe {

namespace {

using namespace std::string_view_literals;

constexpr std::size_t encoding_offset = 4;
constexpr std::size_t count_offset = 8;
constexpr std::size_t header_bytes = 16;
constexpr char dense_encoding = 0;
constexpr char run_encoding = 1;
constexpr char stale_bit = '\x80';
constexpr std::string_view empty_sketch = "HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff"sv;

error make_corrupt_sketch_error() {
  return {errc::invalid_object, "Corrupted HLL object detected"};
}

} // namespace

std::expected<void, error> hyperloglog_key::check_format() const {
  const string_bytes header = read(0, header_bytes);
  if (!exists() || (header.size() == header_bytes && header.view.starts_with("HYLL") &&
                    (header.view[encoding_offset] == run_encoding ||
                     (header.view[encoding_offset] == dense_encoding &&
                      size() == header_bytes + dense_register_bytes))))
    return {};
  return error{errc::wrong_type, "Key is not a valid HyperLogLog string value."};
}

bool hyperloglog_key::is_dense() const {
  return exists() && read(encoding_offset, 1).view[0] == dense_encoding;
}

/// A value longer than `max_run_bytes` is read as empty, which is reported as corrupt without a
/// copy.
string_bytes hyperloglog_key::read_encoded_registers() const {
  if (!exists())
    return {empty_sketch.substr(header_bytes)};
  return read(header_bytes, size() <= header_bytes + max_run_bytes ? max_run_bytes : 0);
}

std::size_t hyperloglog_key::get_max_run_bytes() const {
  return std::max<std::size_t>(context().packing.sparse_hyperloglog_bytes, header_bytes) -
         header_bytes;
}

std::optional<std::int64_t> hyperloglog_key::get_cached_count() const {
  const auto count = exists() ? load<std::int64_t>(read(count_offset, 8).view.data()) : 0;
  return count >= 0 ? std::optional{count} : std::nullopt;
}

std::expected<std::int64_t, error> hyperloglog_key::count() const {
  if (is_dense()) {
    register_array registers{};
    merge_dense(read_encoded_registers(), registers);
    return estimate_cardinality(build_histogram(registers));
  }
  register_histogram histogram{};
  if (!count_runs(read_encoded_registers(), histogram))
    return make_corrupt_sketch_error();
  return estimate_cardinality(histogram);
}

std::expected<void, error> hyperloglog_key::merge_into(register_array& registers) const {
  if (is_dense())
    merge_dense(read_encoded_registers(), registers);
  else if (!merge_runs(read_encoded_registers(), registers))
    return make_corrupt_sketch_error();
  return {};
}

std::expected<bool, error> hyperloglog_key::add(std::span<const std::string_view> elements) {
  // A single element fails before any change. Several need validation first, to avoid a partial
  // update.
  if (elements.size() > 1 && !is_dense() && !are_runs_valid(read_encoded_registers()))
    return make_corrupt_sketch_error();
  bool changed = !exists();
  if (changed)
    assign(empty_sketch, std::nullopt);
  for (const std::string_view element : elements)
    changed |= TRY(update_register(register_update{element}));
  if (changed)
    mark_stale();
  return changed;
}

std::expected<bool, error> hyperloglog_key::update_register(register_update update) {
  if (is_dense()) {
    const auto edit = update_dense_register(read_encoded_registers(), update);
    if (edit)
      write_at(header_bytes + edit->offset, edit->bytes());
    return edit.has_value();
  }
  const auto [result, edit] =
      update_run_register(read_encoded_registers(), update, get_max_run_bytes());
  switch (result) {
  case run_change::kind::none:
    return false;
  case run_change::kind::corrupt:
    return make_corrupt_sketch_error();
  case run_change::kind::edit:
    splice(header_bytes + edit.offset, edit.removed, edit.bytes());
    break;
  case run_change::kind::needs_dense: {
    register_array registers{};
    TRY(merge_into(registers));
    registers[update.index] = update.value;
    store(registers, true);
  }
  }
  return true;
}

void hyperloglog_key::store(const register_array& registers, bool dense) {
  std::array<char, header_bytes + max_run_bytes> buffer;
  char* end =
      put(buffer.data(), exists() ? read(0, header_bytes) : empty_sketch.substr(0, header_bytes));
  // An empty sketch fits whatever the limit is.
  const std::size_t max_bytes = std::max(get_max_run_bytes(), empty_sketch.size() - header_bytes);
  const auto runs = dense ? std::nullopt : encode_runs(registers, max_bytes);
  buffer[encoding_offset] = runs ? run_encoding : dense_encoding;
  buffer[header_bytes - 1] |= stale_bit;
  if (runs) {
    end = put(end, *runs);
  } else {
    encode_dense(registers, end);
    end += dense_register_bytes;
  }
  const std::string_view sketch{buffer.data(), end};
  // A merge often leaves the registers unchanged, but must still count as a change.
  if (size() == sketch.size() && read(header_bytes, size()).view == sketch.substr(header_bytes))
    write_at(0, sketch.substr(0, header_bytes));
  else
    assign(sketch, expiry());
}

void hyperloglog_key::set_cached_count(std::int64_t count) {
  write_at(count_offset, {reinterpret_cast<const char*>(&count), sizeof(count)});
}

void hyperloglog_key::mark_stale() {
  const char last = read(header_bytes - 1, 1).view[0];
  if (const char marked = static_cast<char>(last | stale_bit); marked != last)
    write_at(header_bytes - 1, {&marked, 1});
}

} // namespace troupe
