#include "broker/web/metrics.hpp"

#include "broker/commands/server/info_sink.hpp"
#include "broker/web/queue_ranking.hpp"
#include "store/jobs/job.hpp"

#include <charconv>

namespace troupe {

namespace {

constexpr metric_family queue_jobs{"queue_jobs", "Jobs that a queue remembers."};
constexpr metric_family queue_events{"queue_job_events_total",
                                     "What has happened to a queue's jobs."};
constexpr metric_family queue_age{"queue_oldest_ready_seconds",
                                  "How long its oldest ready job has waited."};
constexpr metric_family queue_held{"queue_held", "1 while this is why a queue delivers nothing."};
constexpr metric_family queue_waiters{"queue_waiters", "Calls that wait for a queue's jobs."};
constexpr metric_family queue_groups{"queue_groups", "A queue's groups."};
constexpr metric_family queue_wait{"queue_wait_seconds", "From a job being ready to its delivery."};
constexpr metric_family queue_run{"queue_run_seconds",
                                  "From a delivery to its acknowledgement or failure."};
constexpr metric_family queues_omitted{"queues_omitted",
                                       "Matching queues that have no series of their own."};

/// `map` has an entry for each bucket, and then one for the sum.
void add_queue_histogram(exposition& page, metric_family family, std::string_view labels,
                         const reply_value& map) {
  std::array<std::uint64_t, decimal_buckets::bucket_count> counts{};
  for (std::size_t index = 0; index < counts.size(); ++index)
    counts[index] = map.elements.at((2 * index) + 1).integer;
  const std::string_view sum_text = map.elements.back().text;
  double sum_us = 0;
  std::from_chars(sum_text.begin(), sum_text.end(), sum_us);
  page.add_histogram(family, labels, counts, sum_us, job_clock_resolution);
}

void add_queue_metrics(exposition& page, const std::string& labels, const reply_value& statistics) {
  const auto with_label = [&](std::string_view name, std::string_view value) {
    return labels + ',' + exposition::format_labels({{name, value}});
  };
  for (std::size_t index = 0; index < statistics.elements.size(); index += 2) {
    const std::string& name = statistics.elements[index].text;
    const reply_value& value = statistics.elements[index + 1];
    const auto number = static_cast<double>(value.integer);
    if (std::ranges::count(job_state_names, name) > 0) {
      page.add_sample(queue_jobs, with_label("state", name), number);
    } else if (name == "oldest-ready-age") {
      page.add_sample(queue_age, labels, number / 1000);
    } else if (name == "held") {
      for (const std::string_view reason : {"paused", "concurrency", "rate", "groups"})
        page.add_sample(queue_held, with_label("reason", reason), value.text == reason ? 1 : 0);
    } else if (name == "waiters" || name == "groups") {
      page.add_sample(name == "waiters" ? queue_waiters : queue_groups, labels, number);
    } else if (name == "totals") {
      for (std::size_t event = 0; event < value.elements.size(); event += 2)
        page.add_sample(queue_events, with_label("event", value.elements[event].text),
                        static_cast<double>(value.elements[event + 1].integer));
    } else if (name == "wait-usec" || name == "run-usec") {
      add_queue_histogram(page, name == "wait-usec" ? queue_wait : queue_run, labels, value);
    }
  }
}

/// Adds the queues of each database to the server's metrics, and then responds. A database that
/// cannot be read, while loading or for lack of permissions, is skipped.
class queue_scrape : public std::enable_shared_from_this<queue_scrape> {
public:
  queue_scrape(command_link::pointer link, const web_options& settings, server_metrics metrics)
      : link_(std::move(link)), pattern_(settings.metrics_queues),
        remaining_queue_count_(settings.metrics_max_queues), metrics_(std::move(metrics)) {}

  void visit_next_database() {
    if (next_index_ == metrics_.queue_databases.size()) {
      metrics_.page.add_sample(queues_omitted, {}, static_cast<double>(omitted_count_));
      return link_->exchange->respond({.body = metrics_.page.to_text(),
                                       .content_type = "text/plain; version=0.0.4; charset=utf-8"});
    }
    const std::uint32_t db = metrics_.queue_databases[next_index_++];
    const auto on_selected = [self = shared_from_this(), db](const reply_list& replies) {
      if (std::ranges::any_of(replies, is_error))
        return self->visit_next_database();
      rank_queues(self->link_, {"MATCH", self->pattern_}, self->remaining_queue_count_,
                  [self, db](std::expected<queue_ranking, error>&& ranking) {
                    if (ranking)
                      self->add_queues(std::to_string(db), ranking.value());
                    self->visit_next_database();
                  });
    };
    // Database 0 comes first, while it is still selected.
    db == 0 ? on_selected({})
            : link_->send_commands({command_words{"SELECT", std::to_string(db)}}, on_selected);
  }

private:
  void add_queues(std::string_view db, const queue_ranking& ranking) {
    remaining_queue_count_ -= ranking.rows.size();
    omitted_count_ += ranking.total - std::ssize(ranking.rows);
    for (const queue_ranking::row& queue : ranking.rows)
      add_queue_metrics(metrics_.page,
                        exposition::format_labels({{"db", db}, {"queue", queue.name}}),
                        queue.statistics);
  }

  command_link::pointer link_;
  std::string pattern_;
  std::size_t remaining_queue_count_;
  server_metrics metrics_;
  std::size_t next_index_ = 0;
  std::int64_t omitted_count_ = 0;
};

} // namespace

void handle_metrics(const command_link::pointer& link, const web_options& settings,
                    const metrics_collector& collect) {
  // A scrape is allowed exactly when INFO is. Running it applies the admission pipeline (ACL,
  // pause, busy script); its text is not used.
  link->send_commands(
      {command_words{"INFO", "DEFAULT"}}, [link, &settings, &collect](const reply_list& replies) {
        if (link->respond_if_error(replies[0]))
          return;
        collect([link, &settings](server_metrics metrics) {
          std::make_shared<queue_scrape>(link, settings, std::move(metrics))->visit_next_database();
        });
      });
}

} // namespace troupe
