#include "subscription_registry.hpp"

namespace troupe::sdk::detail {

command make_topic_command(topic_kind kind, std::string_view base_name) {
  std::string name{base_name};
  if (kind != topic_kind::channel)
    name.insert(name.begin(), static_cast<char>(kind));
  return {name};
}

void subscription_registry::add_queue(const std::shared_ptr<message_queue>& messages) {
  for (const std::string& name : messages->topic_names) {
    message_queue_list& queues = queues_by_topic_[{messages->kind, name}];
    if (queues.empty() || queues.back() != messages)
      queues.push_back(messages);
  }
}

std::vector<std::string>
subscription_registry::remove_queue(const std::shared_ptr<message_queue>& messages) {
  std::vector<std::string> removed_names;
  for (const std::string& name : messages->topic_names) {
    const auto entry = queues_by_topic_.find({messages->kind, name});
    if (entry != queues_by_topic_.end() && std::erase(entry->second, messages) > 0 &&
        entry->second.empty()) {
      queues_by_topic_.erase(entry);
      removed_names.push_back(name);
    }
  }
  return removed_names;
}

bool subscription_registry::deliver_message(std::string_view push_kind,
                                            const value& parameters) const {
  const bool is_pattern = push_kind == "pmessage";
  if (!is_pattern && push_kind != "message" && push_kind != "smessage")
    return false;
  const topic_kind channel_kind = push_kind == "message" ? topic_kind::channel : topic_kind::shard;
  const std::string& name = parameters[0].string();
  const auto entry = queues_by_topic_.find({is_pattern ? topic_kind::pattern : channel_kind, name});
  if (entry == queues_by_topic_.end())
    return true;
  for (const auto& messages : entry->second)
    messages->push(is_pattern ? message{parameters[1].string(), parameters[2].string(), name}
                              : message{name, parameters[1].string(), {}});
  return true;
}

} // namespace troupe::sdk::detail
