#include "cli/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

// Otherwise cxxopts splits values at commas, and its regular expressions overflow the stack.
#define CXXOPTS_VECTOR_DELIMITER '\0'
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

std::vector<Option> with_common_options(const Subcommand& subcommand) {
  std::vector<Option> options = subcommand.options;
  options.push_back({"json", "", "print the result as one JSON document"});
  options.push_back({"help", "", "show this help"});
  return options;
}

std::string usage_of(const Subcommand& subcommand) {
  return fmt::format(
      "gridrun {}{}{} [OPTIONS]{}", subcommand.name, subcommand.operands.empty() ? "" : " ",
      subcommand.operands,
      subcommand.after_dashes.empty() ? "" : fmt::format(" [-- {}]", subcommand.after_dashes));
}

[[noreturn]] void throw_usage_error(const Subcommand& subcommand, const std::string& problem) {
  throw BadInput(fmt::format("{}\nusage: {}\n'gridrun {} --help' lists the options", problem,
                             usage_of(subcommand), subcommand.name));
}

// cxxopts's own messages name neither the dashes nor a likely spelling.
void check_option_words(const Subcommand& subcommand, std::span<const Option> options,
                        std::span<const std::string> words) {
  std::vector<std::string> spellings;
  for (const Option& option : options) spellings.push_back(fmt::format("--{}", option.name));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with('-') || words[i] == "-h" || words[i] == "-") continue;
    const std::string name = words[i].substr(0, words[i].find('='));
    const auto known = std::ranges::find(spellings, name);
    if (known == spellings.end()) {
      throw_usage_error(subcommand,
                        fmt::format("unknown option '{}'{}", shortened(name, 60),
                                    spelling_hint(name, std::vector<std::string_view>(
                                                            spellings.begin(), spellings.end()))));
    }
    const std::string_view value = options[known - spellings.begin()].value;
    if (value.empty() && name != words[i]) throw_usage_error(subcommand, name + " takes no value");
    if (value.empty() || name != words[i]) continue;
    ++i;
    if (i == words.size() || std::ranges::count(spellings, words[i]) > 0) {
      throw_usage_error(subcommand, fmt::format("{} needs a {}", name, value));
    }
  }
}

void check_operand_count(const Subcommand& subcommand, const std::vector<std::string>& given) {
  const std::size_t wanted =
      subcommand.operands.empty() ? 0 : split(subcommand.operands, ' ').size();
  if (given.size() < wanted && !subcommand.operands.starts_with('[')) {
    throw_usage_error(subcommand, fmt::format("{} needs {}", subcommand.name, subcommand.operands));
  }
  if (given.size() > wanted && !subcommand.operands.ends_with("...")) {
    throw_usage_error(subcommand,
                      fmt::format("unexpected argument '{}'", shortened(given[wanted], 100)));
  }
}

}  // namespace

ExitCode exit_code_of(RunVerdict verdict) {
  switch (verdict) {
    case RunVerdict::passed:
    case RunVerdict::unverified: break;
    case RunVerdict::slower: return exit_slower;
    case RunVerdict::failed: return exit_case_failed;
    case RunVerdict::incomplete: return exit_machine_failed;
    case RunVerdict::running: return exit_still_running;
  }
  return exit_ok;
}

std::vector<std::string> Invocation::values(std::string_view name) const {
  const auto found = options.find(name);
  return found == options.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::string> Invocation::value(std::string_view name) const {
  return has(name) ? std::optional(values(name).back()) : std::nullopt;
}

Invocation parse_invocation(const Subcommand& subcommand,
                            const std::vector<std::string>& arguments) {
  const std::vector<Option> options = with_common_options(subcommand);
  const auto dashes = std::find(arguments.begin() + 2, arguments.end(), "--");
  check_option_words(subcommand, options, {arguments.begin() + 2, dashes});

  cxxopts::Options parser("gridrun");
  for (const Option& option : options) {
    const std::string name = option.name == "help" ? "h,help" : std::string(option.name);
    if (option.value.empty()) {
      parser.add_options()(name, "");
    } else {
      parser.add_options()(name, "", cxxopts::value<std::string>());
    }
  }
  std::vector<const char*> words;
  std::transform(arguments.begin() + 1, dashes, std::back_inserter(words),
                 [](const std::string& word) { return word.c_str(); });
  const cxxopts::ParseResult parsed = parser.parse(static_cast<int>(words.size()), words.data());

  Invocation invocation{arguments, parsed.unmatched()};
  for (const cxxopts::KeyValue& given : parsed.arguments()) {
    invocation.options[given.key()].push_back(given.value());
  }
  if (dashes != arguments.end()) {
    // Before the operand, `--` only ends the options.
    auto& rest = subcommand.after_dashes.empty() || invocation.operands.empty()
                     ? invocation.operands
                     : invocation.passed_through;
    rest.insert(rest.end(), dashes + 1, arguments.end());
  }
  for (const Option& option : options) {
    if (!option.repeatable && !option.value.empty() && invocation.values(option.name).size() > 1) {
      throw_usage_error(subcommand, fmt::format("--{} is given more than once", option.name));
    }
  }
  if (!invocation.has("help")) check_operand_count(subcommand, invocation.operands);
  return invocation;
}

std::string format_help(const Subcommand& subcommand) {
  std::string text = fmt::format("usage: {}\n\n{}\n\n", usage_of(subcommand), subcommand.summary);
  for (const Option& option : with_common_options(subcommand)) {
    text += fmt::format("  {:<24}{}{}\n", fmt::format("--{} {}", option.name, option.value),
                        option.help, option.repeatable ? " (repeatable)" : "");
  }
  return text;
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void print_json(const Json& document) { print(to_text(document, 2) + "\n"); }

void print_json_with_list(const Json& document, std::string_view key,
                          const std::function<void(const PrintItem&)>& for_each_item) {
  std::string head = to_text(document, 2);
  head.resize(head.rfind('\n'));
  print(fmt::format("{},\n  \"{}\": [", head, key));
  const char* separator = "\n    ";
  for_each_item([&](std::string_view item) {
    print(std::exchange(separator, ",\n    "));
    print(item);
  });
  print("\n  ]\n}\n");
}

void print_problem(std::string_view text) {
  std::fflush(stdout);
  // A mistake in a job file starts with its place, as editors expect.
  const bool has_place = text.find(" | ") != std::string_view::npos;
  std::fputs(fmt::format("{}{}\n", has_place ? "" : "gridrun: ", printable_lines(text)).c_str(),
             stderr);
}

}  // namespace gridrun
