#include "store/rdb/dump_file.hpp"
#include "store/rdb/output.hpp"

namespace troupe::rdb {

namespace {

/// Opening a key may remove it, which would invalidate a table iterator, but moves no other entry.
void for_each_key(database& db, absl::FunctionRef<void(const key&)> visit) {
  std::vector<const entry*> entries;
  entries.reserve(db.entries().size());
  db.entries().for_each([&](const entry* item) { entries.push_back(item); });
  std::string name;
  for (const entry* item : entries)
    if (const key opened{db, name = item->name()}; has_value(opened))
      visit(opened);
}

void write_key(output& out, const key& source, file_summary& summary) {
  if (source.type() == value_type::queue) {
    ++summary.changes[fmt::format("the job queue {} of database {} is left out",
                                  quote_name(source.name()), source.get_database().index())];
    summary.is_lossy = true;
    return;
  }
  if (out.reader < version::redis_7_4 && has_expiring_fields(source)) {
    ++summary.changes["the expiry times of a hash's fields are left out"];
    summary.is_lossy = true;
  }
  if (const auto time = source.expiry()) {
    out.little_endian(code::expiry_ms);
    out.little_endian(source.context().clock.to_wall(*time));
  }
  const code encoding = choose_encoding(source, out.reader);
  out.little_endian(encoding);
  out.string(source.name());
  write_value(out, source, encoding);
  ++summary.keys;
  if (std::exchange(out.has_ambiguous_item, false) && out.reader < version::redis_8_8)
    ++summary.changes[fmt::format("the stream {} has a value of a length that Redis 8.8 and Valkey "
                                  "9.1 misread in older dumps; for them, use --for",
                                  quote_name(source.name()))];
}

} // namespace

version choose_version(dataset& data) {
  bool fields_expire = false;
  for (std::uint32_t index = 0; index < data.database_count(); ++index)
    for_each_key(data.db(index),
                 [&](const key& source) { fields_expire |= has_expiring_fields(source); });
  return fields_expire ? version::redis_7_4 : version::redis_7_0;
}

std::expected<file_summary, error> write_file(dataset& data, version reader, file& to,
                                              progress on_progress) {
  file_summary summary;
  std::expected<void, error> written;
  std::uint64_t offset = 0;
  const auto write = [&](std::string_view bytes) {
    if (written)
      written = to.write(std::exchange(offset, offset + bytes.size()), std::array{bytes});
    on_progress(summary.keys);
  };
  output out{reader, write};
  const int number = static_cast<int>(reader);
  out.raw(reader == version::valkey_9 ? fmt::format("VALKEY{:03}", number)
                                      : fmt::format("REDIS{:04}", number));
  for (const auto& [name, source] : data.libraries()) {
    out.little_endian(code::library);
    out.string(summary.libraries.emplace_back(source));
  }
  for (std::uint32_t index = 0; index < data.database_count(); ++index) {
    database& db = data.db(index);
    if (db.entries().empty())
      continue;
    out.little_endian(code::database);
    out.length(index);
    out.little_endian(code::table_sizes);
    out.length(db.entries().size());
    out.length(db.expiring_keys());
    for_each_key(db, [&](const key& source) { write_key(out, source, summary); });
  }
  out.little_endian(code::end);
  write(out.finish());
  TRY(std::move(written));
  return summary;
}

} // namespace troupe::rdb
