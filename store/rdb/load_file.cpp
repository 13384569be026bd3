#include "store/rdb/dump_file.hpp"
#include "store/rdb/value.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

namespace troupe::rdb {

namespace {

using std::chrono::milliseconds;

constexpr std::size_t header_bytes = 9;
constexpr std::size_t progress_bytes = 4 << 20;
constexpr version first_with_checksum{5};

std::expected<version, error> parse_version(std::string_view header) {
  const std::size_t magic = header.starts_with("REDIS") ? 5 : header.starts_with("VALKEY") ? 6 : 0;
  std::uint32_t number = 0;
  if (header.starts_with('*') || header.starts_with("#TS"))
    return error{"it is a log of commands (AOF), not a dump. Start Redis on it, run SAVE, and "
                 "import the dump.rdb that it writes"};
  if (magic == 0 || header.size() < header_bytes ||
      !absl::SimpleAtoi(std::string{header.substr(magic)}, &number))
    return error{"it is not a dump of Redis or Valkey"};
  if (!is_known(static_cast<version>(number)))
    return make_error("it has RDB version {}, which this Troupe does not know", number);
  return static_cast<version>(number);
}

class loader {
public:
  loader(std::string_view bytes, dataset& data, input::memory_check has_memory)
      : bytes_(bytes), in_(bytes, has_memory), data_(data) {}

  std::expected<file_summary, error> run(progress on_progress) try {
    in_.source_version = TRY(parse_version(bytes_.substr(0, header_bytes)));
    in_.take(header_bytes);
    for (code next{}; (next = in_.little_endian<code>()) != code::end;) {
      load_item(next);
      in_.release();
      if (offset() - checksummed_bytes_ >= progress_bytes) {
        update_checksum();
        on_progress(offset());
      }
    }
    update_checksum();
    const auto stored_checksum =
        in_.source_version >= first_with_checksum ? in_.little_endian<std::uint64_t>() : 0;
    if (stored_checksum != 0 &&
        stored_checksum != checksum_) // With `rdbchecksum no`, Redis writes zero.
      return make_checksum_error();
    if (in_.rest.starts_with('*') || in_.rest.starts_with('#'))
      return parse_version(in_.rest).error();
    require(in_.rest.empty(), "more bytes follow its end");
    return std::move(summary_);
  } catch (const corrupt_data_error& exception) {
    return make_error("it is damaged at {}: {}", describe_location(), exception.what());
  } catch (const unsupported_data_error& exception) {
    if (!has_valid_checksum()) // Corruption can look like unsupported data.
      return make_checksum_error();
    return make_error("it cannot be loaded at {}: {}", describe_location(), exception.what());
  }

private:
  static error make_checksum_error() { return error{"it is damaged: its checksum is wrong"}; }

  bool has_valid_checksum() const {
    const std::string_view body = bytes_.substr(0, bytes_.size() - sizeof(checksum_));
    const auto stored_checksum = load<std::uint64_t>(body.end());
    return stored_checksum == 0 || stored_checksum == checksum(body);
  }

  std::size_t offset() const { return bytes_.size() - in_.rest.size(); }

  std::string describe_location() const {
    const std::string where = fmt::format("offset {}", offset());
    return name_ ? fmt::format("{}, in key {} of database {}", where, quote_name(*name_), db_)
                 : where;
  }

  void update_checksum() {
    checksum_ =
        checksum(bytes_.substr(checksummed_bytes_, offset() - checksummed_bytes_), checksum_);
    checksummed_bytes_ = offset();
  }

  void skip_lengths(int count) {
    for (; count > 0; --count)
      in_.length();
  }

  void load_item(code opcode) {
    switch (opcode) {
    case code::database:
      if ((db_ = in_.length()) >= data_.database_count())
        throw unsupported_data_error{
            fmt::format("it has a database {}, so --databases must be more than that", db_)};
      break;
    case code::expiry_ms:
      expiry_ = unix_ms{milliseconds{in_.little_endian<std::int64_t>()}};
      break;
    case code::expiry_seconds:
      expiry_ = unix_ms{std::chrono::seconds{in_.little_endian<std::int32_t>()}};
      break;
    case code::library:
      summary_.libraries.emplace_back(in_.string());
      break;
    case code::property:
      in_.string();
      in_.string();
      break;
    case code::frequency:
      in_.byte();
      break;
    case code::idle_time:
      return skip_lengths(1);
    case code::table_sizes:
      return skip_lengths(2);
    case code::slot_sizes:
      return skip_lengths(3);
    case code::module_state:
      return skip_module_state();
    case code::module_metadata_or_slot_import:
      throw unsupported_data_error{
          in_.source_version == version::valkey_9
              ? "it was saved in the middle of a slot migration; save it again after"
              : "a key has a module's metadata, and Troupe has no modules"};
    default:
      load_key(opcode);
    }
  }

  /// The modules that come with Redis 8 save some state even if no key is theirs.
  void skip_module_state() {
    enum part : std::uint8_t { end, integer, unsigned_integer, float32, float64, text };
    ++summary_.changes[fmt::format("the state of module {} is left out",
                                   decode_module_name(in_.length()))];
    for (std::uint64_t next = 0; (next = in_.length()) != end;) {
      require(next <= text, "a module's state has an unknown form");
      if (next == text)
        in_.string();
      else if (next == float32 || next == float64)
        in_.take(next == float32 ? sizeof(float) : sizeof(double));
      else
        in_.length();
    }
  }

  void load_key(code encoding) {
    name_ = in_.string();
    const value result = read_value(in_, encoding);
    key target{data_.db(db_), *name_};
    require(!target.exists(), "the key appears twice");
    if (!expiry_ || data_.context().clock.resolve(*expiry_) >= data_.context().now)
      store_value(result, target, expiry_);
    ++(target.exists() ? summary_.keys : summary_.expired_keys);
    for (const std::string_view change : result.changes)
      ++summary_.changes[std::string{change}];
    name_.reset();
    expiry_.reset();
  }

  std::string_view bytes_;
  input in_;
  dataset& data_;
  file_summary summary_;
  std::uint64_t db_ = 0;
  std::optional<std::string_view> name_;
  std::optional<due_time> expiry_; // Of the next key.
  std::uint64_t checksum_ = 0;
  std::size_t checksummed_bytes_ = 0;
};

} // namespace

std::expected<file_summary, error> load_file(std::string_view bytes, dataset& data,
                                             input::memory_check has_memory, progress on_progress) {
  return loader{bytes, data, has_memory}.run(on_progress);
}

std::string quote_name(std::string_view name) {
  return fmt::format("'{}'", absl::CHexEscape(std::string{name.substr(0, 128)}));
}

} // namespace troupe::rdb
