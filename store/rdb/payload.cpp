#include "store/rdb/payload.hpp"

#include "store/rdb/output.hpp"

namespace troupe::rdb {

namespace {

constexpr std::size_t footer_bytes = sizeof(version) + sizeof(std::uint64_t);

bool consume_footer(input& in) {
  const std::string_view whole = in.rest;
  if (whole.size() < footer_bytes)
    return false;
  in.rest.remove_suffix(footer_bytes);
  cursor footer{whole.substr(in.rest.size())};
  in.source_version = footer.little_endian<version>();
  return is_known(in.source_version) &&
         footer.little_endian<std::uint64_t>() ==
             checksum(whole.substr(0, in.rest.size() + sizeof(version)));
}

} // namespace

std::string write_payload(const key& source) {
  const version reader = source.type() == value_type::stream ? version::redis_7_2
                         : has_expiring_fields(source)       ? version::redis_7_4
                                                             : version::redis_5;
  const code encoding = choose_encoding(source, reader);
  output out{reader};
  out.little_endian(encoding);
  write_value(out, source, encoding);
  out.little_endian(reader);
  return out.finish();
}

std::expected<value, error> read_payload(input& in) try {
  if (!consume_footer(in))
    return error{"DUMP payload version or checksum are wrong"};
  value result = read_value(in, in.little_endian<code>());
  require(in.rest.empty(), "more bytes follow the value");
  return result;
} catch (const std::runtime_error& exception) {
  return make_error("Bad data format: {}", exception.what());
}

std::string write_libraries(std::span<const std::string_view> sources) {
  output out{version::redis_7_0};
  for (const std::string_view source : sources) {
    out.little_endian(code::library);
    out.string(source);
  }
  out.little_endian(out.reader);
  return out.finish();
}

std::expected<std::vector<std::string_view>, error> read_libraries(input& in) try {
  if (!consume_footer(in))
    return error{"DUMP payload version or checksum are wrong"};
  std::vector<std::string_view> sources;
  while (!in.rest.empty()) {
    require(in.little_endian<code>() == code::library,
            "the payload has an item that is not a function library");
    sources.push_back(in.string());
  }
  return sources;
} catch (const std::runtime_error& exception) {
  return make_error("Bad data format: {}", exception.what());
}

} // namespace troupe::rdb
