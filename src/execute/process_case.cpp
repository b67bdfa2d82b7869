#include "execute/process_case.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "execute/emulation.hpp"
#include "execute/process_output.hpp"

namespace gridrun {
namespace {

// A file's text, paged in as it is read.
class MappedText {
 public:
  explicit MappedText(const Path& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const off_t size = lseek(file.get(), 0, SEEK_END);
    if (size <= 0) return;  // also if the program has removed it
    const void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) throw MachineFailure(errno_message("cannot read", path.native()));
    text_ = {static_cast<const char*>(start), static_cast<std::size_t>(size)};
  }
  MappedText(const MappedText&) = delete;
  MappedText& operator=(const MappedText&) = delete;
  ~MappedText() {
    if (!text_.empty()) munmap(const_cast<char*>(text_.data()), text_.size());
  }

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string_view text_;
};

struct Printed {
  MappedText out;
  MappedText errors;
};

// As this process was started, without what it has set for its own use of CUDA.
std::vector<std::string> first_environment() {
  std::vector<std::string> settings;
  std::ifstream file("/proc/self/environ");
  for (std::string setting; std::getline(file, setting, '\0');) settings.push_back(setting);
  return settings;
}

std::string visible_gpu(const DeviceIdentity& device) {
  if (!device.index) return "";
  const char* const listed = std::getenv("CUDA_VISIBLE_DEVICES");
  return listed ? std::string(split(listed, ',').at(*device.index)) : device.uuid;
}

// For the end of a message.
std::string last_lines(std::string_view text, std::string_view file_name) {
  constexpr std::size_t most_lines = 5;
  const auto lines =
      split(trim(text.substr(text.size() - std::min<std::size_t>(text.size(), 2000))), '\n');
  if (lines.back().empty()) return "";
  std::string ending = fmt::format("; {} ends:", file_name);
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), most_lines))) {
    ending += "\n  " + as_utf8(shortened(trim(line), 200));
  }
  return ending;
}

std::optional<Failure> failure_of_ending(const ProcessEnd& end, const Case& spec) {
  const OutsideProcess& process = *spec.program.process();
  const std::string name = shortened(spec.program.name, 60);
  if (end.cause == ProcessEnd::Cause::timeout) {
    return Failure{Reason::timeout,
                   fmt::format("{} ran past its timeout of {}, and was stopped", name,
                               format_seconds(spec.options.timeout_seconds))};
  }
  if (end.cause == ProcessEnd::Cause::too_much_output) {
    return Failure{Reason::limit,
                   fmt::format("{} printed more than the limit of {}, and was stopped", name,
                               format_bytes(most_output_bytes))};
  }
  if (end.status == process.exit_code) return std::nullopt;
  std::string message = fmt::format("{} ended with {}", name, format_exit_status(end.status));
  if (process.exit_code != 0) message += fmt::format(", where {} is expected", process.exit_code);
  return Failure{end.status < 0 ? Reason::fault : Reason::exit, message};
}

std::optional<Failure> failure_of(const ProcessEnd& end, const Case& spec, const Printed& printed) {
  const std::string out = last_lines(printed.out.text(), output_file_names[0]);
  if (std::optional<Failure> failure = failure_of_ending(end, spec)) {
    const std::string errors = last_lines(printed.errors.text(), output_file_names[1]);
    failure->message += errors.empty() ? out : errors;
    return failure;
  }
  const std::optional<TextPattern>& wanted = spec.program.process()->output;
  if (!wanted || spec.options.verify == VerifyMode::off ||
      wanted->is_found_in(printed.out.text())) {
    return std::nullopt;
  }
  return Failure{Reason::mismatch, fmt::format("the pattern '{}' finds nothing in the output{}",
                                               shortened(wanted->text(), 100),
                                               out.empty() ? ", which is empty" : out)};
}

std::optional<double> parse_metric(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last && std::isfinite(value) ? std::optional(value)
                                                                     : std::nullopt;
}

void read_metric(const MetricPattern& metric, const Printed& printed, CaseResult& result) {
  auto found = metric.pattern.last_group_in(printed.out.text());
  if (!found) found = metric.pattern.last_group_in(printed.errors.text());
  if (const std::optional<double> value = found ? parse_metric(*found) : std::nullopt) {
    result.measured.metrics.emplace_back(metric.name, *value);
  } else if (found || !result.failure) {
    result.warnings.push_back(fmt::format(
        "the pattern of the metric '{}' finds {}", metric.name,
        found ? fmt::format("'{}', which is not a number", as_utf8(shortened(*found, 40)))
              : "nothing in the output"));
  }
}

}  // namespace

Command command_for(std::vector<std::string> arguments, const CaseContext& context) {
  std::string& program = arguments.at(0);
  if (program.find('/') == std::string::npos) {
    const std::optional<Path> found = find_program(program);
    if (!found)
      throw BadInput(fmt::format("there is no program '{}' in PATH", shortened(program, 100)));
    program = *found;
  } else if (access(program.c_str(), X_OK) != 0) {
    throw BadInput(errno_message("cannot start", program));
  }
  constexpr std::string_view visible = "CUDA_VISIBLE_DEVICES=";
  std::vector<std::string> environment = first_environment();
  std::erase_if(environment,
                [&](const std::string& setting) { return setting.starts_with(visible); });
  environment.push_back(std::string(visible) + visible_gpu(context.device.info().identity));
  return {std::move(arguments), context.case_folder, std::move(environment)};
}

void run_process(Command command, const Case& spec, const CaseContext& context,
                 CaseResult& result) {
  const Path folder = command.folder;
  const ProcessEnd end = run_with_output_files(std::move(command), spec.options.timeout_seconds);
  // A scheduler signals every process of a job. That is no fault of this one, so the supervisor
  // gets time to end the worker, which leaves the case to be run again.
  if (is_stop_signal(end.status < 0 ? -end.status : end.status - 128)) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  spdlog::info("{}: {} after {}", printable(result.name.id), format_exit_status(end.status),
               format_seconds(end.seconds));

  const OutsideProcess& process = *spec.program.process();
  const Printed printed{MappedText(folder / output_file_names[0]),
                        MappedText(folder / output_file_names[1])};
  const Path kept = folder.lexically_relative(context.run_folder);
  result.process = {end.status, end.seconds, kept / output_file_names[0],
                    kept / output_file_names[1]};
  result.failure = failure_of(end, spec, printed);
  for (const MetricPattern& metric : process.metrics) read_metric(metric, printed, result);
  if (spec.options.verify == VerifyMode::off) return;
  result.evidence.push_back({"exit", "itself"});
  if (process.output) result.evidence.push_back({"stdout", "itself"});
}

PlacedProgram::PlacedProgram(const Case& spec, const CaseContext& context)
    : built_(context.device.build(spec.program.process()->build.value_or(KernelVariant{}),
                                  context.case_folder)),
      command_(command_for({built_.executable}, context)) {
  const OutsideProcess& process = *spec.program.process();
  const Path name = Path(spec.program.name).stem();
  command_.arguments = {"./" + name.native()};
  std::ranges::copy(process.arguments, std::back_inserter(command_.arguments));
  if (command_.environment)
    command_.environment = with_settings(*command_.environment, built_.settings);

  // A case that was cut short may have left its own.
  const auto clear = [&](const Path& place) {
    const Path path = placed_.emplace_back(context.case_folder / place);
    make_folders(path.parent_path());
    std::filesystem::remove(path);
    return path;
  };
  std::filesystem::copy_file(built_.executable, clear(name));
  for (const auto& [place, file] : process.data) std::filesystem::copy_file(file, clear(place));
}

PlacedProgram::~PlacedProgram() {
  std::error_code ignored;
  for (const Path& path : placed_) std::filesystem::remove(path, ignored);
}

void run_program(const Case& spec, const CaseContext& context, CaseResult& result) {
  const PlacedProgram program(spec, context);
  const BuiltProgram& built = program.built();
  result.emulated = built.collect != nullptr;
  run_process(program.command(), spec, context, result);
  if (built.collect) {
    // If this throws, the case is not run, however the program took the error that it was given.
    const std::optional<Failure> ending = std::exchange(result.failure, std::nullopt);
    const RunReport report = built.collect(ending && ending->reason == Reason::timeout);
    add_findings(spec, report.findings, result.findings);
    result.failure = failure_from(result.findings);
    if (!result.failure) result.failure = ending;
    // Also beside a finding, which a call that failed before it may explain.
    std::ranges::copy(report.warnings, std::back_inserter(result.warnings));
  }
  if (!result.failure) std::ranges::copy(spec.warnings, std::back_inserter(result.warnings));
}

}  // namespace gridrun
