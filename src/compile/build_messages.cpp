#include "compile/build_messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// How a function's name starts, and its library. The first that fits counts.
constexpr auto toolkit_libraries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cublasLt", "cublasLt"},
    {"cublas", "cublas"},
    {"cudnn", "cudnn"},
    {"cufft", "cufft"},
    {"curand", "curand"},
    {"cusolver", "cusolver"},
    {"cusparse", "cusparse"},
    {"nccl", "nccl"},
    {"nvJitLink", "nvJitLink"},
    {"nvrtc", "nvrtc"},
    {"GOMP_", "gomp"},
    {"omp_", "gomp"},
});

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::ranges::count(list, item) == 0) list.emplace_back(item);
}

bool is_in_wrapper(std::string_view line) {
  return mentions(line, job_names_place) || mentions(line, "gridrun_");
}

// Of nvcc's front end, which numbers them. Where a build fails they would bury the errors.
bool is_warning(std::string_view line) {
  return mentions(line, "): warning #") || line.starts_with("Remark: ");
}

// nvcc's front end follows each message with the line of source, and a mark under it.
std::string own_messages(std::string_view messages) {
  std::string kept;
  bool skipping = false;
  for (const std::string_view line : split(messages, '\n')) {
    if (!line.starts_with(' ')) skipping = is_in_wrapper(line) || is_warning(line);
    if (skipping || is_in_wrapper(line) || line.starts_with("ptxas info") ||
        mentions(line, "aborted due to errors") || line.starts_with("collect2:") ||
        mentions(line, "bytes stack frame") || trim(line).empty()) {
      continue;
    }
    kept += fmt::format("\n{}", line.starts_with("./") ? line.substr(2) : line);
  }
  return kept;
}

// Those that name a file of the wrapper's: its names, or the PTX that nvcc made.
std::string wrapper_errors(std::string_view messages) {
  std::vector<std::string> errors;
  for (const std::string_view line : split(messages, '\n')) {
    const std::size_t at = line.find("error");
    const std::size_t text = line.find(": ", at);
    if (is_in_wrapper(line.substr(0, at)) && text != std::string_view::npos &&
        !is_in_wrapper(line.substr(text))) {
      add_once(errors, fmt::format("\nerror{}", line.substr(text)));
    }
  }
  return fmt::to_string(fmt::join(errors, ""));
}

std::optional<std::string> explain_name(const std::string& name, const NvccResult& result) {
  const std::vector<Declaration> found = declarations_named(result.declarations, name);
  const std::string plain = name.substr(0, name.find('<'));
  if (found.empty()) {
    const std::string last = plain.substr(plain.rfind(':') + 1);
    if (!mentions(result.messages, fmt::format("\"{}\"", last))) return std::nullopt;
    std::vector<std::string> known;
    known.reserve(result.declarations.size());
    for (const Declaration& each : result.declarations) known.push_back(each.full_name());
    const std::string hint =
        spelling_hint(plain, std::vector<std::string_view>(known.begin(), known.end()));
    return fmt::format("has no function '{}'{}\n{}", plain, hint.ends_with('?') ? hint : "",
                       list_entry_points(result.declarations));
  }
  const Declaration& first = found.front();
  if (first.full_name() != plain && mentions(result.messages, "is undefined")) {
    return fmt::format("has '{}' in a namespace: name it '{}'", plain, first.full_name());
  }
  if (plain == name && std::ranges::all_of(found, &Declaration::is_template)) {
    std::vector<std::string> parameters;
    parameters.reserve(first.template_parameters.size());
    for (const Parameter& each : first.template_parameters) parameters.push_back(each.text);
    return fmt::format("has '{}' as a template: give <{}> under 'kernel.template'", name,
                       fmt::join(parameters, ", "));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> missing_symbols(std::string_view messages) {
  constexpr std::string_view start = "undefined reference to `";
  std::vector<std::string> found;
  for (std::string_view line : split(messages, '\n')) {
    const std::size_t at = line.find(start);
    if (at == std::string_view::npos) continue;
    line.remove_prefix(at + start.size());
    add_once(found, line.substr(0, line.find('\'')));
  }
  return found;
}

std::vector<std::string> toolkit_libraries_for(std::string_view messages) {
  std::vector<std::string> libraries;
  for (const std::string& symbol : missing_symbols(messages)) {
    const auto* const row = std::ranges::find_if(
        toolkit_libraries, [&](const auto& each) { return symbol.starts_with(each.first); });
    if (mentions(symbol, "(")) continue;  // C++, so the user's own
    if (row != toolkit_libraries.end()) {
      add_once(libraries, row->second);
    } else if (symbol.starts_with("cu") && std::isupper(symbol[2]) != 0) {
      add_once(libraries, "cuda");
    }
  }
  return libraries;
}

void require_working_machine(std::string_view messages, const Path& folder) {
  for (const std::string_view line : split(messages, '\n')) {
    // An indented line is the user's source, which may say anything.
    if (line.starts_with(' ')) continue;
    for (const std::string_view cause :
         {"No space left on device", "Disk quota exceeded", "Read-only file system",
          "Input/output error", "Cannot allocate memory", "Killed signal terminated program",
          "died due to signal 9"}) {
      if (!mentions(line, cause)) continue;
      throw MachineFailure(fmt::format("nvcc cannot work in '{}': {}", folder.native(), cause));
    }
    for (const std::string_view cause : {"gcc: No such file", "g++: No such file",
                                         "'cc1plus': exec", "#error -- unsupported GNU version"}) {
      if (!mentions(line, cause)) continue;
      throw MachineFailure(fmt::format(
          "nvcc needs a gcc and g++ that it supports: install them, or put them first in PATH\n{}",
          line));
    }
  }
}

bool needs_hopper_features(std::string_view messages) {
  return mentions(messages, "not supported on .target 'sm_90'");
}

bool blames_job_names(std::string_view messages) {
  return mentions(messages, job_names_place) && !mentions(own_messages(messages), " error");
}

std::string list_entry_points(const std::vector<Declaration>& declarations) {
  std::vector<std::string> kernels;
  std::vector<std::string> launchers;
  for (const Declaration& each : declarations) {
    if (each.is_kernel) add_once(kernels, each.full_name());
    if (!each.is_kernel && each.launches && each.name != "main") {
      add_once(launchers, each.full_name());
    }
  }
  std::string text = kernels.empty() ? "it has no kernels"
                                     : fmt::format("its kernels: {}", fmt::join(kernels, ", "));
  if (!launchers.empty()) text += fmt::format("\nits launchers: {}", fmt::join(launchers, ", "));
  return shortened(text, 4000);
}

std::string explain_failure(const KernelVariant& variant, const Exports& exports,
                            const NvccResult& result) {
  const std::string& file = variant.file.native();
  const std::string_view key = variant.is_program ? "program" : "kernel";
  if (const auto missing = missing_symbols(result.messages); !missing.empty()) {
    return shortened(fmt::format("nothing defines '{0}', which '{1}' needs: add its source to "
                                 "'{2}.sources', or its library to '{2}.libs'",
                                 fmt::join(missing, "', '"), file, key),
                     8000);
  }
  if (blames_job_names(result.messages)) {
    for (const ExportedFunction& function : exports.functions) {
      if (const auto problem = explain_name(function.name, result)) {
        return fmt::format("'{}' {}", file, *problem);
      }
    }
  }
  std::string text = own_messages(result.messages);
  // An error in the user's file brings others in the job's names after it.
  if (!mentions(text, " error")) text = wrapper_errors(result.messages) + text;
  if (mentions(text, "Unresolved extern function")) {
    text += fmt::format("\nadd its source to '{0}.sources', and -rdc=true to '{0}.flags'", key);
  } else if (mentions(text, "fatal error") && mentions(text, "No such file")) {
    text += fmt::format("\nadd its folder to '{}.include'", key);
  }
  return fmt::format("nvcc cannot compile '{}':{}", file, shortened(text, 8000));
}

}  // namespace gridrun
