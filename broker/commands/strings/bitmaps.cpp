#include "broker/commands/strings/bitmaps.hpp"

#include "broker/commands/families.hpp"
#include "broker/commands/large_values.hpp"
#include "broker/commands/typed_handler.hpp"

#include <absl/container/inlined_vector.h>

namespace troupe {

namespace bitmaps_family {
namespace {

/// The optional `start end BYTE|BIT` arguments of BITCOUNT and BITPOS.
struct range_arguments {
  static std::expected<range_arguments, error> parse(arguments args) {
    range_arguments range;
    if (args.size() > 3)
      return make_syntax_error();
    if (!args.empty())
      range.start = TRY(parse_integer(args[0]));
    if (args.size() > 1)
      range.stop = TRY(parse_integer(args[1]));
    if (args.size() > 2 && equals_ignore_case(args[2], "BIT"))
      range.unit = 1;
    else if (args.size() > 2 && !equals_ignore_case(args[2], "BYTE"))
      return make_syntax_error();
    return range;
  }

  /// As in GETRANGE, a `stop` before the start of the string is clamped to the first unit.
  std::optional<bit_range> resolve_range(std::size_t bytes) const {
    const auto size = static_cast<std::int64_t>(unit == 1 ? bytes * 8 : bytes);
    const index_range range{start, std::max(stop, -size), static_cast<std::size_t>(size)};
    if (range.count == 0)
      return std::nullopt;
    return bit_range{range.first * unit, (range.first + range.count) * unit};
  }

  std::int64_t start = 0;
  std::int64_t stop = -1;
  unsigned unit = 8;
};

std::expected<void, error> set_bit(command_context& context, std::string_view name,
                                   std::string_view offset, std::string_view digit) {
  const std::uint64_t bit = TRY(parse_bit_offset(offset));
  if (digit != "0" && digit != "1")
    return error{"bit is not an integer or out of range"};
  auto target = TRY(context.open<bitmap_key>(name));
  const bool value = digit == "1";
  const bool old = target.test(bit);
  context.reply.write_integer(old);
  if (old == value && bit / 8 < target.size())
    return {};
  TRY(check_large_growth(context, target.get_bit_write_padding(bit / 8, 1)));
  target.set_bit(bit, value);
  target.notify(event_class::string, "setbit");
  return {};
}

std::expected<void, error> get_bit(command_context& context, std::string_view name,
                                   std::string_view offset) {
  const std::uint64_t bit = TRY(parse_bit_offset(offset));
  context.reply.write_integer(TRY(context.open<bitmap_key>(name)).test(bit));
  return {};
}

std::expected<void, error> count_bits(command_context& context, std::string_view name,
                                      arguments rest) {
  if (rest.size() == 1)
    return make_syntax_error();
  const range_arguments requested = TRY(range_arguments::parse(rest));
  const auto source = TRY(context.open<bitmap_key>(name));
  const bool reversed = requested.start < 0 && requested.stop < requested.start;
  const auto range = requested.resolve_range(source.size());
  context.reply.write_count(range && !reversed ? source.count(*range) : 0);
  return {};
}

std::expected<void, error> find_first_bit(command_context& context, std::string_view name,
                                          std::int64_t bit, arguments rest) {
  if (bit != 0 && bit != 1)
    return error{"The bit argument must be 1 or 0."};
  const range_arguments requested = TRY(range_arguments::parse(rest));
  const auto source = TRY(context.open<bitmap_key>(name));
  const auto range = requested.resolve_range(source.size());
  if (const auto found = range ? source.find(bit == 1, *range) : std::nullopt)
    context.reply.write_count(*found);
  else if (bit == 0 && (!source.exists() || (range && rest.size() < 2)))
    context.reply.write_count(source.size() * 8); // Zero-padded unless the range has an end.
  else
    context.reply.write_integer(-1);
  return {};
}

std::expected<bit_operation, error> parse_operation(std::string_view text) {
  using enum bit_operation;
  for (const auto& [keyword, operation] :
       {std::pair{"AND", conjunction}, {"OR", disjunction}, {"XOR", exclusive}, {"NOT", negation}})
    if (equals_ignore_case(text, keyword))
      return operation;
  return make_syntax_error();
}

std::expected<void, error> combine_bitmaps(command_context& context, std::string_view keyword,
                                           key& destination, arguments names) {
  const bit_operation operation = TRY(parse_operation(keyword));
  if (operation == bit_operation::negation && names.size() != 1)
    return error{"BITOP NOT must be called with a single source key."};
  absl::InlinedVector<bitmap_key, 8> sources;
  for (const std::string_view name : names)
    sources.push_back(TRY(context.open<bitmap_key>(name)));
  TRY(check_large_growth(context, bitmap_key::estimate_combine_memory(operation, sources)));
  bitmap_key target{destination};
  const bool existed = target.exists();
  target.combine(operation, names);
  context.reply.write_count(target.size());
  target.notify_stored(event_class::string, "set", existed);
  return {};
}

constexpr command_spec commands[] = {
    {"SETBIT", "key offset value", flag::write | flag::grows, one_key,
     "Sets or clears one bit of a string, and returns its previous value.", run<set_bit>},
    {"GETBIT", "key offset", flag::read | flag::fast, one_key, "Reads one bit of a string.",
     run<get_bit>},
    {"BITCOUNT", "key [start end [BYTE|BIT]]", flag::read, one_key,
     "Counts the set bits in a string or a range of it.", run<count_bits>},
    {"BITPOS", "key bit [start [end [BYTE|BIT]]]", flag::read, one_key,
     "Finds the first set or clear bit in a string or a range of it.", run<find_first_bit>},
    {"BITOP", "<AND|OR|XOR|NOT> destination key [key ...]", flag::write | flag::grows,
     key_positions{2, -1, 1}, "Combines strings bit by bit and stores the result.",
     run<combine_bitmaps>, key_uses(key_use::overwrites, key_use::reads)},
};

} // namespace
} // namespace bitmaps_family

command_list get_bitmap_commands() {
  return bitmaps_family::commands;
}

} // namespace troupe
