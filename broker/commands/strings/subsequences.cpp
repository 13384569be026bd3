#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/common_subsequence.hpp"
#include "store/types/string_key.hpp"

#include <ranges>

namespace troupe {

namespace subsequences_family {
namespace {

/// The maximum size of the LCS table, `(length1 + 1) * (length2 + 1)`. Redis has the same limit.
constexpr std::size_t max_compared_pairs = std::size_t{1} << 27;

struct lcs_options {
  static std::expected<lcs_options, error> parse(arguments rest) {
    lcs_options parsed;
    for (option_reader options{rest}; !options.is_done();) {
      if (options.take_option("LEN"))
        parsed.only_length = true;
      else if (options.take_option("IDX"))
        parsed.positions = true;
      else if (options.take_option("WITHMATCHLEN"))
        parsed.with_lengths = true;
      else if (options.take_option("MINMATCHLEN", 1))
        parsed.min_match_length = TRY(parse_integer(options.take_argument()));
      else
        return make_syntax_error();
    }
    if (parsed.only_length && parsed.positions)
      return error{"If you want both the length and indexes, please just use IDX."};
    return parsed;
  }

  bool only_length = false;
  bool positions = false;
  bool with_lengths = false;
  std::int64_t min_match_length = 0;
};

void reply_positions(reply_sink& reply, std::vector<common_run> runs, std::size_t length,
                     const lcs_options& options) {
  std::erase_if(runs, [&](const common_run& run) {
    return std::cmp_less(run.length, options.min_match_length);
  });
  reply.begin_map(2);
  reply.write_label("matches");
  reply.begin_array(runs.size());
  for (const common_run& run : runs) {
    reply.begin_array(options.with_lengths ? 3 : 2);
    for (const std::size_t start : {run.first_offset, run.second_offset}) {
      reply.begin_array(2);
      reply.write_count(start);
      reply.write_count(start + run.length - 1);
    }
    if (options.with_lengths)
      reply.write_count(run.length);
  }
  reply.write_label("len");
  reply.write_count(length);
}

std::expected<void, error> find_lcs(command_context& context, key& first_key, key& second_key,
                                    arguments rest) {
  for (const key* input : {&first_key, &second_key})
    if (input->exists() && input->type() != value_type::string)
      return error{"The specified keys must contain string values"};
  const lcs_options options = TRY(lcs_options::parse(rest));
  const string_key left{first_key};
  const string_key right{second_key};
  if ((left.size() + 1) * (right.size() + 1) > max_compared_pairs)
    return error{"Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"};
  const string_bytes first = left.value();
  std::vector<common_run> runs = find_longest_common_subsequence(first, right.value());
  std::string common;
  for (const common_run& run : std::views::reverse(runs))
    common += first.view.substr(run.first_offset, run.length);
  if (options.positions)
    reply_positions(context.reply, std::move(runs), common.size(), options);
  else if (options.only_length)
    context.reply.write_count(common.size());
  else
    context.reply.write_bulk(common);
  return {};
}

constexpr command_spec commands[] = {
    {"LCS", "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]", flag::read, two_keys,
     "Finds the longest subsequence that two strings have in common.", run<find_lcs>},
};

} // namespace
} // namespace subsequences_family

command_list get_subsequence_commands() {
  return subsequences_family::commands;
}

} // namespace troupe
