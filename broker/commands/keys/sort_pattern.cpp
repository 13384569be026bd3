#include "broker/commands/keys/sort_pattern.hpp"

#include "broker/commands/large_values.hpp"
#include "store/types/hash_key.hpp"

namespace troupe {

sort_pattern::sort_pattern(std::string_view text) : is_item_(text == "#") {
  const std::size_t star = text.find('*');
  if (star == std::string_view::npos)
    return;
  reads_keys_ = true;
  prefix_ = text.substr(0, star);
  suffix_ = text.substr(star + 1);
  if (const std::size_t arrow = suffix_.find("->");
      arrow != std::string_view::npos && arrow + 2 < suffix_.size()) {
    field_ = suffix_.substr(arrow + 2);
    suffix_ = suffix_.substr(0, arrow);
  }
}

std::string_view sort_pattern::build_key_name(std::string_view item) {
  name_.resize(prefix_.size() + item.size() + suffix_.size());
  put(put(put(name_.data(), prefix_), item), suffix_);
  return name_;
}

std::expected<std::optional<std::string_view>, error>
sort_pattern::look_up_value(const command_context& context, std::string_view item) {
  using lookup_result = std::optional<std::string_view>;
  if (!reads_keys_)
    return is_item_ ? lookup_result{item} : lookup_result{};
  const key source{context.db(), build_key_name(item)};
  context.depend_on(source.hash());
  if (!source.holds(field_.empty() ? value_type::string : value_type::hash))
    return lookup_result{};
  source.touch();
  if (!field_.empty())
    return hash_key{source}.get(field_);
  const string_key text{source};
  if (!text.is_sparse())
    return lookup_result{text.value()};
  TRY(check_large_reply(context));
  const string_bytes expanded = text.value();
  expansions_.push_back(expanded.expansion);
  return lookup_result{expanded};
}

} // namespace troupe
