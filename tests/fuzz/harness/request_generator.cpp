#include "fuzz/harness/request_generator.hpp"

#include "fuzz/harness/argument_values.hpp"
#include "fuzz/harness/sample_keys.hpp"

namespace troupe::fuzz {

namespace {

constexpr std::string_view key_arguments[] = {"key",    "key1",        "key2",  "newkey",
                                              "source", "destination", "queue", "stream-key"};
/// Around the sizes at which values are packed, shared or split.
constexpr std::size_t long_sizes[] = {65, 127, 128, 255, 1025, 4095, 4097, 9000, 17'000, 70'000};
constexpr std::size_t repeat_counts[] = {1, 1, 1, 2, 2, 3, 4, 20};

class request_generator {
public:
  request_generator(const command_entry& spec, input_reader& input)
      : spec_(spec), input_(input), repeat_count_(input.pick_from(repeat_counts)),
        option_odds_(2 << input.read_below(3)), unusual_value_odds_(16 << 2 * input.read_below(2)) {
  }

  void append_node(const syntax_node& node) {
    if (node.optional && !input_.is_one_in(option_odds_))
      return;
    // Lists that belong together, and the count before them, usually agree.
    const std::size_t count = !node.repeats ? 1 : input_.is_one_in(16) ? 2 : repeat_count_;
    for (std::size_t index = 0; index < count; ++index)
      append_once(node);
  }

  std::vector<std::string> args;

private:
  void append_once(const syntax_node& node) {
    using form = syntax_node::kind;
    if (node.form == form::choice)
      append_node(input_.pick_from(node.parts));
    else if (node.form == form::sequence)
      std::ranges::for_each(node.parts, [this](const syntax_node& part) { append_node(part); });
    else if (node.form == form::keyword || std::islower(node.text[0]) == 0)
      args.emplace_back(node.text);
    else
      args.push_back(generate_value(node.text));
  }

  std::string generate_value(std::string_view name) {
    if (spec_.name == "FUNCTION LOAD")
      name = "library-source";
    else if (spec_.name.starts_with("CONFIG") && name == "name")
      name = "setting";
    const bool is_key = std::ranges::count(key_arguments, name) > 0;
    switch (input_.read_below(is_key ? 128 : unusual_value_odds_)) {
    case 11:
    case 12:
      return generate_edge_case_number(name);
    case 13:
      return std::string{input_.pick_from(get_all_values())};
    case 14:
      return std::string{input_.read_bytes(input_.read_below(24))};
    case 15: {
      std::string text(input_.pick_from(long_sizes), 'a');
      text.back() = input_.read_number<char>();
      return text;
    }
    default:
      if (name == "numkeys" || name == "numfields")
        return std::to_string(repeat_count_);
      return is_key ? generate_key_name() : std::string{input_.pick_from(get_values_for(name))};
    }
  }

  std::string generate_edge_case_number(std::string_view name) {
    const std::string_view number = input_.pick_from(get_edge_case_numbers());
    // These offsets are valid, and would allocate hundreds of megabytes.
    return std::string{name == "offset" && number.size() == 10 ? "4294967296" : number};
  }

  std::string generate_key_name() {
    const bool has_sample = std::ranges::count(get_samples(), spec_.group, &sample::name) > 0;
    const std::size_t choice = input_.read_below(8);
    const std::string name{has_sample && choice < 7 ? spec_.group
                                                    : input_.pick_from(get_samples()).name};
    return choice == 4 || choice == 5 ? name + "2" : choice == 6 ? "new" : name;
  }

  const command_entry& spec_;
  input_reader& input_;
  std::size_t repeat_count_;
  // Few options and few unusual values keep most requests valid, even for a long syntax.
  std::size_t option_odds_;
  std::size_t unusual_value_odds_;
};

} // namespace

std::vector<std::string> generate_request(const command_entry& spec, input_reader& input) {
  request_generator generator{spec, input};
  for (const std::string_view arg : split(spec.name, " "))
    generator.args.emplace_back(arg);
  generator.append_node(parse_syntax(spec.syntax));
  std::vector<std::string> args = std::move(generator.args);
  // Handlers must also handle requests that violate the syntax.
  if (args.size() > 1 && input.is_one_in(16))
    args.erase(args.begin() + 1 + input.read_below(args.size() - 1));
  if (args.size() > 1 && input.is_one_in(16))
    args.emplace_back(input.pick_from(args));
  return args;
}

} // namespace troupe::fuzz
