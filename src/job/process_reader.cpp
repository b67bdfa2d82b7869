#include "job/process_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "job/variant_reader.hpp"

namespace gridrun {
namespace {

// `{n}` is a param's value, and any other braces stay.
std::string with_params(std::string_view text, Params& params) {
  std::string word;
  while (!text.empty()) {
    const std::size_t close = text.starts_with('{') ? text.find_first_of("{}", 1) : 0;
    const bool is_braced = close != 0 && close < text.size() && text[close] == '}';
    const auto value = is_braced ? params.text(text.substr(1, close - 1)) : std::nullopt;
    word += value ? *value : text.substr(0, 1);
    text.remove_prefix(value ? close + 1 : 1);
  }
  return word;
}

std::string read_word(CaseReader& reader, const Node& node) {
  // YAML reads a bare {n} as a map.
  if (node.entries.size() == 1 && node.entries[0].value->is_null()) {
    const Node& name = *node.entries[0].key;
    if (std::optional<std::string> value = reader.params.text(name.text)) return *std::move(value);
    throw JobError(name, fmt::format("there is no param '{}'; quote the braces to keep them",
                                     shortened(name.text, 60)));
  }
  if (!node.is_scalar()) wrong_kind(node, "an argument", "a text, a number or a param's name");
  std::optional<std::string> word = reader.params.text(node.text);
  if (!word) word = with_params(node.text, reader.params);
  if (word->find('\0') != std::string::npos)
    throw JobError(node, "an argument cannot hold a zero byte");
  return *std::move(word);
}

// The process runs in the case's folder, so a file beside the job needs its whole path.
void add_arguments(CaseReader& reader, std::span<const Node* const> nodes,
                   OutsideProcess& process) {
  for (const Node* const node : nodes) {
    const std::string word = read_word(reader, *node);
    const bool is_file =
        (word.starts_with("./") || word.starts_with("../")) && reader.inputs.has_file(word);
    process.arguments.push_back(
        is_file ? reader.inputs.locate(word, JobInputs::Use::in_place).native() : word);
  }
}

// A file keeps its place relative to the source, as if the program were built and started there.
void add_data(CaseReader& reader, const Node& item, const Path& source, OutsideProcess& process) {
  const Path written = as_text(item, "a data file");
  Path place =
      written.lexically_normal().lexically_relative(source.parent_path().lexically_normal());
  if (place.empty() || *place.begin() == "..") place = written.filename();
  const std::array<Path, 3> taken = {source.stem(), "stdout.txt", "stderr.txt"};
  const Path path =
      located(item, [&] { return reader.inputs.locate(written, JobInputs::Use::data); });
  if (std::ranges::count(taken, *place.begin()) > 0 ||
      std::ranges::any_of(process.data, [&](const auto& each) { return each.first == place; })) {
    throw JobError(item, fmt::format("the program's folder already has a '{}'", place.native()));
  }
  process.data.emplace_back(place, path);
}

TextPattern read_pattern(const Node& node, std::string_view what) {
  return located(node, [&] { return TextPattern(as_text(node, what)); });
}

void read_outcome(CaseReader& reader, const Node& expect, OutsideProcess& process) {
  check_keys(expect, "expect", keys_of(Section::outcome), reader.diagnostics);
  if (const Node* const output = expect.find("stdout"))
    process.output = read_pattern(*output, "stdout");
  if (const Node* const code = expect.find("exit")) {
    const std::uint64_t value = reader.params.whole(*code, "exit");
    if (value > 255) wrong_kind(*code, "exit", "an exit code, from 0 to 255");
    process.exit_code = static_cast<int>(value);
  }
}

MetricPattern read_metric(const Node& name, const Node& pattern) {
  if (!is_variable_name(name.text)) {
    throw JobError(name, fmt::format("'{}' cannot name a metric: use letters, digits and '_'",
                                     shortened(name.text, 60)));
  }
  MetricPattern metric{name.text, read_pattern(pattern, "a metric's pattern")};
  if (!metric.pattern.has_group()) {
    throw JobError(pattern,
                   "a metric's pattern needs a group for its number, as in 'time: ([0-9.]+)'");
  }
  return metric;
}

void require_declared_metric(const Case& spec, const Node& field) {
  constexpr std::string_view prefix = "metrics.";
  if (!field.text.starts_with(prefix)) return;
  const std::string_view name = std::string_view(field.text).substr(prefix.size());
  std::vector<std::string_view> names;
  if (const OutsideProcess* const process = spec.program.process()) {
    for (const MetricPattern& metric : process->metrics) names.push_back(metric.name);
  }
  if (std::ranges::count(names, name) > 0) return;
  throw JobError(field, fmt::format("this job has no metric '{}'{}", shortened(name, 60),
                                    names.empty() ? "" : spelling_hint(name, names)));
}

Limit read_limit(CaseReader& reader, const Node& field, const Node& range) {
  if (!range.is_map() || range.entries.empty())
    wrong_kind(range, "a limit", "{min, max}, or one of them");
  check_keys(range, "a limit", keys_of(Section::limit), reader.diagnostics);
  require_declared_metric(reader.spec, field);
  const auto bound = [&](std::string_view key) -> std::optional<double> {
    const Node* const node = range.find(key);
    if (!node) return std::nullopt;
    const double value = reader.params.number(*node, key).real();
    if (std::isnan(value)) wrong_kind(*node, key, "a number");
    return value;
  };
  Limit limit{field.text, bound("min"), bound("max")};
  if (limit.min && limit.max && *limit.min > *limit.max)
    throw JobError(range, "this limit's min is above its max");
  return limit;
}

}  // namespace

Words keys_for_buffers() {
  static constexpr auto keys =
      words("op", "kernel", "dtype", "shape", "inputs", "outputs", "scratch", "launch", "reference",
            "print", "timing", "soak", "work", "tune", "baseline");
  return keys;
}

Words keys_for_processes() {
  static constexpr auto keys = words("command", "program", "metrics");
  return keys;
}

void read_process_keys(CaseReader& reader, OutsideProcess& process) {
  for (const auto& [key, value] : reader.job.entries) {
    if (std::ranges::count(keys_for_buffers(), key->text) == 0) continue;
    reader.diagnostics.add(
        JobError(*key, fmt::format("a job that is a process of its own has no '{}'", key->text)));
  }
  reader.with_key(
      "args", [&](const Node& node) { add_arguments(reader, as_items(node, "args"), process); });
  reader.with_key("expect", [&](const Node& node) { read_outcome(reader, node, process); });
  reader.with_key("metrics", [&](const Node& node) {
    for (const auto& [name, pattern] : as_map(node, "metrics").entries) {
      process.metrics.push_back(read_metric(*name, *pattern));
    }
  });
}

void read_command_case(CaseReader& reader, const Node& command) {
  const std::vector<const Node*> items = as_items(command, "command");
  if (items.empty() || (command.is_scalar() && command.text.find(' ') != std::string::npos)) {
    wrong_kind(command, "command",
               "a list of a program and its arguments, since no shell splits it");
  }
  std::string program = read_word(reader, *items[0]);
  if (program.empty()) wrong_kind(*items[0], "command", "a program's name");
  reader.spec.program = {.name = Path(program).filename(), .repeatable = false, .portable = false};
  if (program.find('/') != std::string::npos && !program.starts_with('/')) {
    program =
        located(*items[0], [&] { return reader.inputs.locate(program, JobInputs::Use::in_place); });
  }
  OutsideProcess process{{program}};
  add_arguments(reader, std::span(items).subspan(1), process);
  read_process_keys(reader, process);
  reader.spec.program.code = std::move(process);
}

void read_program_case(CaseReader& reader, const Node& program) {
  check_keys(program, "program", keys_of(Section::program), reader.diagnostics);
  if (!program.find("file")) throw JobError(program, "program needs a 'file'");
  if (const Node* const command = reader.job.find("command")) {
    throw JobError(*command, "a job has either 'program' or 'command', not both");
  }
  KernelVariant variant = read_build(reader, program);
  variant.is_program = true;
  reader.spec.program = {.name = variant.file.filename(), .repeatable = false, .portable = false};
  OutsideProcess process{.build = std::move(variant)};
  if (const Node* const data = program.find("data")) {
    for (const Node* const item : as_items(*data, "data")) {
      add_data(reader, *item, program.find("file")->text, process);
    }
  }
  read_process_keys(reader, process);
  reader.spec.program.code = std::move(process);
  if (!reader.job.find("expect")) {
    reader.spec.warnings.emplace_back(
        "no values were compared: the program is its own reference, and it ended with exit code 0");
  }
}

std::vector<Limit> read_limits(CaseReader& reader, const Node& limits) {
  std::vector<Limit> all;
  for (const auto& [field, range] : as_map(limits, "limits").entries)
    all.push_back(read_limit(reader, *field, *range));
  return all;
}

}  // namespace gridrun
