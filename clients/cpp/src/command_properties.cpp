#include "command_properties.hpp"

#include "ascii.hpp"

namespace troupe::sdk::detail {

command_properties::command_properties(const value& fields) : is_known(true) {
  const auto get_items = [](const value& map, std::string_view name) {
    const value* field = map.find(name);
    return field != nullptr ? field->items() : std::span<const value>{};
  };
  for (const value& flag : get_items(fields, "flags")) {
    const std::string& name = flag.string();
    is_container |= name == "container";
    is_readonly |= name == "readonly";
    is_write |= name == "write";
    is_script |= name == "script";
    is_blocking |= name == "blocking";
    is_long_running |= name == "long_running";
    is_shard_scoped |= name == "shard_scoped";
    is_always_idempotent_ |= name == "idempotent";
  }
  for (const value& option : get_items(fields, "idempotent_with"))
    idempotent_options_.push_back(to_upper(option.string()));
  if (const value* first_key = fields.find("first_key")) {
    if (const value* index = first_key->find("index"))
      key_index_ = index->integer();
    else if (const value* count_index = first_key->find("count_index"))
      key_count_index_ = count_index->integer();
    else if (const value* keyword = first_key->find("keyword"))
      key_keyword_ = to_upper(keyword->string());
  }
  if (const value* options = fields.find("options")) {
    first_option_index_ = options->at("index").integer();
    const std::span<const value> counts = get_items(*options, "value_counts");
    for (std::size_t index = 0; index + 1 < counts.size(); index += 2)
      option_value_counts_[to_upper(counts[index].string())] = counts[index + 1].integer();
  }
}

const std::string* command_properties::find_first_key(arguments args) const {
  std::size_t index = key_index_;
  if (key_count_index_ != 0 && key_count_index_ < args.size() && args[key_count_index_] != "0")
    index = key_count_index_ + 1;
  else if (!key_keyword_.empty())
    index = find_option(args, {&key_keyword_, 1}).value_or(args.size()) + 1;
  return index != 0 && index < args.size() ? &args[index] : nullptr;
}

bool command_properties::is_idempotent(arguments args) const {
  return is_always_idempotent_ ||
         (!idempotent_options_.empty() && find_option(args, idempotent_options_));
}

std::optional<std::size_t>
command_properties::find_option(arguments args, std::span<const std::string> names) const {
  for (std::size_t index = first_option_index_; index < args.size(); ++index) {
    const std::string option = to_upper(args[index]);
    if (std::ranges::contains(names, option))
      return index;
    if (const auto entry = option_value_counts_.find(option); entry != option_value_counts_.end())
      index += entry->second;
  }
  return std::nullopt;
}

} // namespace troupe::sdk::detail
