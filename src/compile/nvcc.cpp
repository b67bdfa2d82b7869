#include "compile/nvcc.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/kernel_wrapper.hpp"

namespace gridrun {
namespace {

// Replaces the job's own choice of code, and keeps its other options.
std::vector<std::string> options_for_cpu(const KernelVariant& variant) {
  static constexpr std::array<std::string_view, 7> choices = {
      "-arch", "--gpu-architecture", "-gencode", "--generate-code",
      "-code", "--gpu-code",         "-cudart"};
  std::vector<std::string> options;
  std::string target = "compute_90";
  bool is_value = false;
  for (const std::string& option : variant.options) {
    const std::string_view name = std::string_view(option).substr(0, option.find_first_of("= "));
    const bool is_choice = std::ranges::count(choices, name) > 0;
    if (!is_choice && !is_value) options.push_back(option);
    // So that its instructions compile, and can be refused by name.
    if (option.find("_90a") != std::string::npos) target = "compute_90a";
    is_value = is_choice && name == option;
  }
  options.insert(options.end(), {fmt::format("-gencode=arch={0},code={0}", target), "--no-compress",
                                 "-cudart=none", "-cudadevrt=none", "--pre-include",
                                 variant.runtime_folder / "gridrun_properties.cuh", "-L",
                                 variant.runtime_folder, "-lgridrun_runtime"});
  return options;
}

std::vector<std::string> nvcc_flags(KernelVariant variant, int architecture) {
  if (!variant.runtime_folder.empty()) variant.options = options_for_cpu(variant);
  std::vector<std::string> flags = {
      "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-iquote,."};
  const auto unless_given = [&](std::initializer_list<std::string_view> spellings,
                                std::string flag) {
    const bool given = std::ranges::any_of(variant.options, [&](const std::string& option) {
      return std::ranges::any_of(spellings, [&](auto start) { return option.starts_with(start); });
    });
    if (!given) flags.push_back(std::move(flag));
  };
  unless_given({"-O", "--optimize"}, "-O2");
  unless_given({"-G", "--device-debug", "-lineinfo", "--generate-line-info"}, "-lineinfo");
  unless_given({"-arch", "--gpu-architecture", "-gencode", "--generate-code"},
               fmt::format("-arch=sm_{}", architecture));
  flags.insert(flags.end(), variant.options.begin(), variant.options.end());
  return flags;
}

// Folders go by CPATH, since nvcc hands its -I options to a shell.
std::string include_path(const KernelVariant& variant) {
  std::vector<std::string> folders;
  folders.reserve(variant.include_folders.size() + 1);
  for (const Path& folder : variant.include_folders) {
    folders.push_back(folder.lexically_relative(variant.file.parent_path()));
  }
  if (const char* const inherited = std::getenv("CPATH")) folders.emplace_back(inherited);
  return fmt::format("CPATH={}", fmt::join(folders, ":"));
}

std::string program_identity(const std::optional<Path>& program) {
  if (!program) return "";
  const Path real = std::filesystem::canonical(*program);
  return fmt::format("{} {} {}", real.native(), std::filesystem::file_size(real),
                     std::filesystem::last_write_time(real).time_since_epoch().count());
}

// nvcc writes a Make rule: the target, then one escaped path on each continued line.
std::vector<Path> read_dependencies(const Path& rule_file) {
  std::vector<Path> files;
  const std::string rule = InputFile(rule_file).read_all();
  const std::vector<std::string_view> lines = split(rule, '\n');
  for (std::string_view line : std::span(lines).subspan(1)) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    std::string path(trim(line));
    for (std::size_t at = 0; (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    if (!path.empty()) files.push_back(Path(path).lexically_normal());
  }
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

}  // namespace

const Path& nvcc_path() {
  static const std::optional<Path> path = find_program("nvcc");
  if (!path) {
    throw MachineFailure(
        "nvcc is not in PATH, and a job with its own kernel needs it: add the CUDA toolkit's bin "
        "folder, often /usr/local/cuda/bin");
  }
  return *path;
}

std::string nvcc_version() {
  const std::string text = capture({{nvcc_path(), "--version"}}).output;
  const std::size_t start = text.find(", V");
  if (start == std::string::npos) return "unknown";
  return std::string(split(std::string_view(text).substr(start + 3), '\n').front());
}

std::vector<std::string> build_recipe(const KernelVariant& variant, int architecture) {
  std::vector<std::string> recipe = nvcc_flags(variant, architecture);
  recipe.insert(recipe.end(),
                {wrapper_source(variant), include_path(variant), program_identity(nvcc_path()),
                 program_identity(find_program("g++"))});
  for (const char* const name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    const char* const setting = std::getenv(name);
    recipe.emplace_back(setting ? setting : "");
  }
  return recipe;
}

NvccResult run_nvcc(const KernelVariant& variant, int architecture, const Path& folder) {
  if (folder.native().find(',') != std::string::npos) {
    throw MachineFailure(
        fmt::format("nvcc cannot work in '{}', as it splits paths at commas: set XDG_CACHE_HOME to "
                    "another folder",
                    folder.native()));
  }
  const Path wrapper = folder / "gridrun_wrapper.cu";
  const Path rule = folder / "dependencies";
  replace_file(wrapper, wrapper_source(variant));

  const auto nvcc = [&](const std::vector<std::string>& action) {
    Command command{{nvcc_path(), wrapper}, variant.file.parent_path(), current_environment()};
    std::ranges::copy(action, std::back_inserter(command.arguments));
    std::ranges::copy(nvcc_flags(variant, architecture), std::back_inserter(command.arguments));
    std::erase_if(*command.environment, [](const std::string& setting) {
      return setting.starts_with("CPATH=") || setting.starts_with("TMPDIR=");
    });
    command.environment->insert(command.environment->end(),
                                {include_path(variant), "TMPDIR=" + folder.native()});
    return capture(killed_with_parent(command));
  };

  // -z defs: an undefined function is an error now, not when the library is loaded.
  const Captured build = nvcc({"-shared", "-Xptxas=-v", "-Xlinker=-z,defs", "-MD", "-MF", rule,
                               "-o", folder / "kernel.so"});
  NvccResult result{build.status == 0, build.errors + build.output};
  // A failed build still needs its headers listed, so that the run can freeze them.
  if (result.succeeded || nvcc({"-M", "-MF", rule}).status == 0) {
    result.dependencies = read_dependencies(rule);
    // A #line directive puts its name on the list, file or not.
    std::erase_if(result.dependencies, [&](const Path& file) {
      return file == wrapper ||
             !std::filesystem::is_regular_file(variant.file.parent_path() / file);
    });
  }
  return result;
}

}  // namespace gridrun
