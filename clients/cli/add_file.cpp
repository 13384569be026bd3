// troupe add --file: one job for each line of JSON.

#include "clients/cli/input.hpp"
#include "clients/cli/job_options.hpp"
#include "clients/cli/json.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace troupe::cli {
namespace {

/// The file is held in memory, so that it cannot change between validation and upload.
constexpr std::size_t max_file_bytes = std::size_t{4} << 30;
constexpr std::size_t max_in_flight_adds = 2048;
constexpr std::size_t max_in_flight_bytes = std::size_t{16} << 20;
constexpr std::size_t max_reported_lines = 10;

struct source_line {
  std::size_t number = 0;
  std::string_view text;
};

/// Returns the non-blank lines, trimmed. It accepts LF, CRLF and CR line endings.
class line_reader {
public:
  explicit line_reader(std::string_view content) : remaining_(content) {}

  std::optional<source_line> read_line() {
    while (!remaining_.empty()) {
      const auto is_line_break = [](char byte) { return byte == '\n' || byte == '\r'; };
      std::string_view text{remaining_.begin(), std::ranges::find_if(remaining_, is_line_break)};
      remaining_.remove_prefix(text.size());
      remaining_.remove_prefix(
          remaining_.starts_with("\r\n") ? 2 : std::min<std::size_t>(remaining_.size(), 1));
      ++line_number_;
      // Concatenated files can have a byte order mark on any line.
      if (text.starts_with("\xef\xbb\xbf"))
        text.remove_prefix(3);
      if (const std::size_t start = text.find_first_not_of(" \t"); start != std::string_view::npos)
        return source_line{line_number_,
                           text.substr(start, text.find_last_not_of(" \t") + 1 - start)};
    }
    return std::nullopt;
  }
  std::size_t get_remaining_bytes() const { return remaining_.size(); }

private:
  std::string_view remaining_;
  std::size_t line_number_ = 0;
};

/// Returns the line's payload, and sets `options`.
std::string parse_job(const invocation& args, const source_line& source,
                      sdk::job_options& options) {
  options = args.add.options;
  return args.add.records ? parse_job_record(source.text, options) : std::string{source.text};
}

/// Returns the number of jobs, or throws an error that lists the invalid lines.
std::size_t validate_lines(const invocation& args, std::string_view content,
                           const sdk::server_limits& limits) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff"))
    throw std::invalid_argument{args.add.file + " is in UTF-16: save it as UTF-8"};
  std::size_t valid_count = 0;
  std::size_t invalid_count = 0;
  std::string error_message;
  std::unordered_map<std::string, std::size_t> line_number_by_id;
  sdk::job_options options;
  progress_bar bar{"Checking", content.size()};
  for (line_reader lines{content}; const auto line = lines.read_line();) {
    try {
      if (line->text.size() > limits.max_payload_bytes)
        throw std::invalid_argument{fmt::format("its {} bytes exceed the maximum of {}",
                                                line->text.size(), limits.max_payload_bytes)};
      check_json(line->text);
      parse_job(args, *line, options);
      check_option_combination(options);
      check_option_limits(options, limits);
      if (options.id && !line_number_by_id.emplace(*options.id, line->number).second)
        throw std::invalid_argument{
            fmt::format("line {} has the same id", line_number_by_id[*options.id])};
      ++valid_count;
    } catch (const std::invalid_argument& error) {
      if (invalid_count++ == 0)
        error_message = fmt::format("line {}: {}", line->number, error.what());
      else if (invalid_count <= max_reported_lines)
        error_message +=
            fmt::format("{} {}", invalid_count == 2 ? ". Also invalid: line" : ",", line->number);
    }
    bar.update(content.size() - lines.get_remaining_bytes());
  }
  if (invalid_count > max_reported_lines)
    error_message += fmt::format(" and {} more", invalid_count - max_reported_lines);
  const auto first_line = line_reader{content}.read_line();
  const bool is_single_array =
      first_line &&
      (first_line->text == "[" || (valid_count + invalid_count == 1 && first_line->text[0] == '['));
  if (is_single_array && !args.json)
    print_notice(
        "each line is one job, even if it is an array; jq -c '.[]' converts elements to lines");
  if (invalid_count > 0)
    throw std::invalid_argument{error_message + ". Nothing was added"};
  return valid_count;
}

/// Adds jobs in order, pipelined, and sends no more after the first error.
class job_uploader {
public:
  job_uploader(const invocation& args, const sdk::queue& queue, std::size_t total_count)
      : args_(args), queue_(queue), bar_("Adding", total_count) {}

  void add_jobs(std::string_view content) {
    sdk::job_options options;
    line_reader lines{content};
    auto line = lines.read_line();
    for (; line && !first_error; line = lines.read_line()) {
      const std::string payload = parse_job(args_, *line, options);
      in_flight_adds_.emplace_back(*line, queue_.add_async(payload, options));
      in_flight_bytes_ += line->text.size();
      if (in_flight_adds_.size() >= max_in_flight_adds || in_flight_bytes_ >= max_in_flight_bytes)
        wait_for_replies(in_flight_adds_.size() / 2);
    }
    wait_for_replies(0);
    if (line)
      first_unsent_line = line->number;
  }

  std::size_t added_count = 0;
  std::exception_ptr first_error;
  /// The first and last line numbers of each range of failed jobs.
  std::vector<std::pair<std::size_t, std::size_t>> failed_line_ranges;
  std::optional<std::size_t> first_unsent_line;

private:
  void wait_for_replies(std::size_t max_in_flight_count) {
    for (; in_flight_adds_.size() > max_in_flight_count; in_flight_adds_.pop_front()) {
      auto& [source, id] = in_flight_adds_.front();
      in_flight_bytes_ -= source.text.size();
      try {
        id.get();
        bar_.update(++added_count);
        has_previous_failed_ = false;
      } catch (const sdk::error&) {
        if (!first_error)
          first_error = std::current_exception();
        if (!std::exchange(has_previous_failed_, true))
          failed_line_ranges.emplace_back(source.number, 0);
        failed_line_ranges.back().second = source.number;
      }
    }
  }

  const invocation& args_;
  const sdk::queue& queue_;
  progress_bar bar_;
  std::deque<std::pair<source_line, sdk::future<std::string>>> in_flight_adds_;
  std::size_t in_flight_bytes_ = 0;
  bool has_previous_failed_ = false;
};

std::string format_failed_lines(const job_uploader& uploader) {
  std::string text = "these lines failed:";
  for (const auto& [first_number, last_number] : uploader.failed_line_ranges)
    text += first_number == last_number ? fmt::format(" {}", first_number)
                                        : fmt::format(" {}-{}", first_number, last_number);
  if (uploader.first_unsent_line)
    text += fmt::format("; lines from {} on were not sent", *uploader.first_unsent_line);
  return text;
}

} // namespace

exit_code run_add_file(const invocation& args) {
  if (args.operands.size() > 1)
    throw std::invalid_argument{"PAYLOAD and --file are mutually exclusive"};
  const std::string content = read_file(args.add.file, max_file_bytes);
  const sdk::queue queue{sdk::client{args.server}, args.operands[0]};
  const std::size_t total_count = validate_lines(args, content, queue.get_limits());
  auto uploader = std::make_unique<job_uploader>(args, queue, total_count);
  uploader->add_jobs(content);
  const std::size_t added_count = uploader->added_count;
  const std::exception_ptr first_error = uploader->first_error;
  const std::string failure_summary = first_error ? format_failed_lines(*uploader) : "";
  uploader.reset(); // Erases the progress bar.

  if (args.json)
    print_json(make_map({{"added", make_integer(added_count)},
                         {"total", make_integer(total_count)},
                         {"shortfall", first_error ? make_text(failure_summary) : sdk::value{}}}));
  else if (first_error)
    print_line(fmt::format("added {} of {} jobs; {}", added_count, total_count, failure_summary));
  else
    print_line(fmt::format("added {} job{}", added_count, added_count == 1 ? "" : "s"));
  if (first_error)
    std::rethrow_exception(first_error);
  return exit_code::success;
}

} // namespace troupe::cli
