#include "broker/web/server_metrics.hpp"

#include "broker/commands/server/info_sections.hpp"
#include "broker/commands/server_services.hpp"

namespace troupe {

namespace {

class exposition_sink final : public info_sink {
public:
  explicit exposition_sink(exposition& page) : page_(page) {}

private:
  void write_sample(metric_family family, label_list labels, double value) override {
    page_.add_sample(family, exposition::format_labels(labels), value);
  }
  void write_histogram(metric_family family, const duration_histogram& histogram,
                       std::chrono::microseconds resolution) override {
    page_.add_histogram(family, {}, histogram.get_bucket_counts(), histogram.get_sum(), resolution);
  }

  exposition& page_;
};

} // namespace

server_metrics collect_server_metrics(const server_services& services, actor_keyspace& modules) {
  constexpr std::string_view section_names[] = {"DEFAULT", "COMMANDSTATS"};
  server_metrics metrics;
  exposition_sink sink{metrics.page};
  collect_info(sink, services, modules, nullptr, section_names);
  // Without a leader, reading the queues would block the scrape.
  if (services.group != nullptr && !services.group->get_view().is_serving)
    return metrics;
  for (std::uint32_t index = 0; index < services.keyspace.database_count(); ++index)
    if (services.keyspace.db(index).queues().size() > 0)
      metrics.queue_databases.push_back(index);
  return metrics;
}

} // namespace troupe
