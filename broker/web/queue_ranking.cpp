#include "broker/web/queue_ranking.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace troupe {

namespace {

constexpr int queues_per_step = 2000;
constexpr int statistics_per_step = 100;

struct queue_search : std::enable_shared_from_this<queue_search> {
  void scan_step(const std::string& cursor) {
    command_words scan{"QUEUE.SCAN", cursor};
    scan.append_range(options);
    scan.insert(scan.end(),
                {"COUNT", std::to_string(queues_per_step), "LIMIT", std::to_string(limit)});
    link->send_commands({scan}, [self = shared_from_this()](reply_list replies) {
      if (is_error(replies[0]))
        return self->callback(error{errc::scripted, replies[0].text});
      reply_list& parts = replies[0].elements;
      self->merge_rows(parts[1].elements);
      self->ranking.total += parts[2].integer;
      parts[0].text == "0" ? self->finish_scan() : self->scan_step(parts[0].text);
    });
  }

  void merge_rows(reply_list& scanned) {
    using row = queue_ranking::row;
    std::vector<row>& rows = ranking.rows;
    const auto previous_count = std::ssize(rows);
    for (reply_value& pair : scanned)
      rows.push_back({std::move(pair.elements[0].text), pair.elements[1].integer});
    std::ranges::inplace_merge(rows, rows.begin() + previous_count, [](const row& a, const row& b) {
      return std::tie(b.rank_value, a.name) < std::tie(a.rank_value, b.name);
    });
    rows.resize(std::min(rows.size(), limit));
  }

  void finish_scan() {
    // A scan can return a queue twice.
    std::set<std::string> seen;
    std::erase_if(ranking.rows, [&](const auto& row) { return !seen.insert(row.name).second; });
    fetch_statistics(0);
  }

  void fetch_statistics(std::size_t first_index) {
    if (first_index == ranking.rows.size())
      return callback(std::move(ranking));
    std::vector<command_words> commands;
    for (const auto& row :
         ranking.rows | std::views::drop(first_index) | std::views::take(statistics_per_step))
      commands.push_back({"QUEUE.STATS", row.name, "FULL"});
    link->send_commands(
        commands, [self = shared_from_this(), index = first_index](reply_list replies) mutable {
          for (reply_value& reply : replies)
            self->ranking.rows[index++].statistics = std::move(reply);
          self->fetch_statistics(index);
        });
  }

  command_link::pointer link;
  command_words options;
  std::size_t limit = 0;
  std::move_only_function<void(std::expected<queue_ranking, error>)> callback;
  queue_ranking ranking;
};

} // namespace

void rank_queues(const command_link::pointer& link, command_words options, std::size_t limit,
                 std::move_only_function<void(std::expected<queue_ranking, error>)> callback) {
  const auto search = std::make_shared<queue_search>();
  search->link = link;
  search->options = std::move(options);
  search->limit = limit;
  search->callback = std::move(callback);
  search->scan_step("0");
}

} // namespace troupe
