#include "broker/commands/cluster_checks.hpp"

#include "broker/commands/parsing.hpp"
#include "broker/sharding/key_slot.hpp"

#include <absl/strings/ascii.h>

namespace troupe {

namespace {

bool is_other_database(std::string_view index) {
  return to_integer(index).value_or(0) != 0;
}

/// The item that replaces `*` may contain braces, so only a hash tag before `*` fixes the slot.
bool is_pattern_in_key_slot(std::string_view pattern, std::string_view key_name) {
  const std::size_t star = pattern.find('*');
  const std::string_view prefix = pattern.substr(0, star);
  return star == std::string_view::npos ||
         (find_hash_tag(prefix) && get_key_slot(prefix) == get_key_slot(key_name));
}

} // namespace

std::expected<void, error> reject_in_cluster(arguments args) {
  return make_error("{} is not allowed in cluster mode",
                    absl::AsciiStrToUpper(std::string{args[0]}));
}

std::expected<void, error> check_select_in_cluster(arguments args) {
  return is_other_database(args[1]) ? reject_in_cluster(args) : std::expected<void, error>{};
}

std::expected<void, error> check_copy_in_cluster(arguments args) {
  for (option_reader options{args.subspan(3)}; !options.is_done();) {
    const bool is_db_option = options.take_option("DB", 1);
    if (const std::string_view arg = options.take_argument();
        is_db_option && is_other_database(arg))
      return error{"Copying to another database is not allowed in cluster mode"};
  }
  return {};
}

std::expected<void, error> check_sort_in_cluster(arguments args) {
  for (option_reader options{args.subspan(2)}; !options.is_done();) {
    const std::string_view option = options.take_option("BY", 1)    ? "BY"
                                    : options.take_option("GET", 1) ? "GET"
                                                                    : "";
    if (option.empty())
      options.take_option("STORE", 1);
    if (const std::string_view arg = options.take_argument();
        !option.empty() && !is_pattern_in_key_slot(arg, args[1]))
      return make_error(
          "{} option of SORT denied in Cluster mode when keys formed by the pattern may "
          "be in different slots.",
          option);
  }
  return {};
}

} // namespace troupe
