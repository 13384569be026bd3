#include "broker/commands/families.hpp"
#include "broker/commands/large_values.hpp"
#include "broker/commands/strings/bitmaps.hpp"
#include "broker/commands/typed_handler.hpp"

#include <absl/container/inlined_vector.h>

namespace troupe {

namespace bitfields_family {
namespace {

/// Wide enough for any field with the other bits of its bytes, and for the sum of two fields.
using wide_int = __int128_t;

enum class overflow : std::uint8_t { wrap, saturate, fail };

/// An integer inside a string, most significant bit first.
struct bit_field {
  static std::expected<bit_field, error> parse(std::string_view type,
                                               std::string_view offset_text) {
    const bool is_signed = type.starts_with('i');
    const auto width =
        is_signed || type.starts_with('u') ? to_integer(type.substr(1)) : std::nullopt;
    if (!width || *width < 1 || *width > (is_signed ? 64 : 63))
      return error{"Invalid bitfield type. Use something like i16 u8. Note that u64 is not "
                   "supported but i64 is."};
    const auto bits = static_cast<unsigned>(*width);
    const std::uint64_t first =
        TRY(offset_text.starts_with('#') ? parse_bit_offset(offset_text.substr(1), bits)
                                         : parse_bit_offset(offset_text));
    return bit_field{first, bits, is_signed};
  }

  std::size_t byte_offset() const { return first / 8; }
  std::size_t byte_count() const { return (first % 8 + width + 7) / 8; }
  /// The number of bits after the field in its last byte.
  unsigned shift() const { return byte_count() * 8 - first % 8 - width; }
  wide_int mask() const { return (wide_int{1} << width) - 1; }
  wide_int min_value() const { return is_signed ? -(wide_int{1} << (width - 1)) : 0; }
  wide_int wrap_value(wide_int value) const {
    return ((value - min_value()) & mask()) + min_value();
  }

  std::optional<wide_int> apply_overflow(wide_int value, overflow rule) const {
    const wide_int clamped = std::clamp(value, min_value(), min_value() + mask());
    if (rule == overflow::fail && clamped != value)
      return std::nullopt;
    return rule == overflow::wrap ? wrap_value(value) : clamped;
  }

  /// Returns the bytes that the field spans as a big-endian integer.
  wide_int read_bytes(const string_key& source) const {
    const string_bytes stored = source.read(byte_offset(), byte_count());
    wide_int number = 0;
    for (const std::uint8_t byte : stored.view)
      number = number << 8 | byte;
    return number << 8 * (byte_count() - stored.size());
  }

  void write_bytes(bitmap_key& target, wide_int number) const {
    std::array<char, 9> stored;
    for (std::size_t index = byte_count(); index-- > 0; number >>= 8)
      stored[index] = static_cast<char>(number);
    target.write_bits(byte_offset(), {stored.data(), byte_count()});
  }

  std::uint64_t first;
  unsigned width;
  bool is_signed;
};

struct field_operation {
  enum class kind : std::uint8_t { get, set, add };

  kind action;
  overflow rule;
  bit_field field;
  std::int64_t operand;
};

using operation_list = absl::InlinedVector<field_operation, 8>;

std::expected<overflow, error> parse_overflow(std::string_view text) {
  if (equals_ignore_case(text, "WRAP"))
    return overflow::wrap;
  if (equals_ignore_case(text, "SAT"))
    return overflow::saturate;
  if (equals_ignore_case(text, "FAIL"))
    return overflow::fail;
  return error{"Invalid OVERFLOW type specified"};
}

std::expected<void, error> parse_operations(arguments rest, operation_list& operations) {
  using enum field_operation::kind;
  overflow rule = overflow::wrap;
  for (option_reader options{rest}; !options.is_done();) {
    field_operation::kind action = get;
    if (options.take_option("OVERFLOW", 1)) {
      rule = TRY(parse_overflow(options.take_argument()));
      continue;
    }
    if (options.take_option("SET", 3))
      action = set;
    else if (options.take_option("INCRBY", 3))
      action = add;
    else if (!options.take_option("GET", 2))
      return make_syntax_error();
    const std::string_view type = options.take_argument();
    const bit_field field = TRY(bit_field::parse(type, options.take_argument()));
    if (action != get && field.first + field.width > max_bitmap_bits)
      return make_bit_offset_error();
    operations.push_back(
        {action, rule, field, action != get ? TRY(parse_integer(options.take_argument())) : 0});
  }
  return {};
}

/// Writes the operation's result to the reply. Returns true if the string changed.
bool execute_operation(command_context& context, bitmap_key& target,
                       const field_operation& operation) {
  using enum field_operation::kind;
  const bit_field& field = operation.field;
  const wide_int stored = field.read_bytes(target);
  const wide_int old = field.wrap_value(stored >> field.shift());
  std::optional<wide_int> new_value = old;
  if (operation.action == add)
    new_value = field.apply_overflow(old + operation.operand, operation.rule);
  else if (operation.action == set && field.is_signed)
    new_value = field.apply_overflow(operation.operand, operation.rule);
  else if (operation.action == set) // As in Redis, a negative value overflows upward.
    new_value = field.apply_overflow(static_cast<std::uint64_t>(operation.operand), operation.rule);
  if (new_value)
    context.reply.write_integer(
        static_cast<std::int64_t>(operation.action == add ? *new_value : old));
  else
    context.reply.write_null();
  if (new_value.value_or(old) == old)
    return false;
  field.write_bytes(target, stored ^ ((old ^ *new_value) & field.mask()) << field.shift());
  return true;
}

std::expected<void, error> execute_bitfield(command_context& context, std::string_view name,
                                            arguments rest) {
  operation_list operations;
  TRY(parse_operations(rest, operations));
  std::size_t size = 0;
  std::uint64_t written_bits = 0;
  for (const field_operation& operation : operations) {
    if (operation.action != field_operation::kind::get) {
      size = std::max(size, operation.field.byte_offset() + operation.field.byte_count());
      written_bits += operation.field.width;
    }
  }
  if (size > 0 && !context.spec.is(flag::write))
    return error{"BITFIELD_RO only supports the GET subcommand"};
  auto target = TRY(context.open<bitmap_key>(name));
  if (size > 0)
    TRY(check_large_growth(context, target.get_bit_write_padding(size - 1, written_bits)));
  const auto extend_string = [&] {
    constexpr char zero = 0;
    if (size > target.size())
      target.write_bits(size - 1, {&zero, 1});
  };
  bool changed = size > target.size();
  if (operations.size() > 1)
    extend_string(); // A single extension, as checked against `maxmemory` above.
  context.reply.begin_array(operations.size());
  for (const field_operation& operation : operations)
    changed |= execute_operation(context, target, operation);
  extend_string(); // A write extends the string even if it fails or changes no bit.
  if (changed)
    target.notify(event_class::string, "setbit");
  return {};
}

key_use::bits get_bitfield_key_use(arguments args) {
  for (std::size_t index = 2; index < args.size();
       index += equals_ignore_case(args[index], "GET") ? 3 : 2)
    if (!equals_ignore_case(args[index], "GET") && !equals_ignore_case(args[index], "OVERFLOW"))
      return key_use::edits;
  return key_use::reads;
}

constexpr command_spec commands[] = {
    {"BITFIELD",
     "key [<GET encoding offset|SET encoding offset value|INCRBY encoding offset increment|"
     "OVERFLOW <WRAP|SAT|FAIL>> ...]",
     flag::write | flag::grows, one_key,
     "Reads, writes and adds to integers of any width inside a string.", run<execute_bitfield>,
     key_uses(key_use::edits, get_bitfield_key_use)},
    {"BITFIELD_RO", "key [GET encoding offset [GET encoding offset ...]]", flag::read | flag::fast,
     one_key, "Reads integers of any width inside a string.", run<execute_bitfield>},
};

} // namespace
} // namespace bitfields_family

command_list get_bitfield_commands() {
  return bitfields_family::commands;
}

} // namespace troupe
