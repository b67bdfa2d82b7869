#include "compile/nvcc_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

bool any_starts_with(const std::vector<std::string>& options, Words starts) {
  return std::ranges::any_of(options, [&](const std::string& option) {
    return std::ranges::any_of(starts, [&](auto start) { return option.starts_with(start); });
  });
}

// Replaces the job's own choice of code, and keeps its other options.
void build_for_cpu(std::vector<std::string>& options, const std::filesystem::path& runtime) {
  // So that its instructions compile, and can be refused by name.
  const bool for_hopper = std::ranges::any_of(
      options, [](const std::string& option) { return option.find("_90a") != std::string::npos; });
  remove_options(options,
                 words("-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code",
                       "--gpu-code", "-cudart"),
                 [](std::string_view) { return true; });
  // The runtime may need a newer C++ library than the linker sees, and then comes with one.
  options.insert(options.end(), {fmt::format("-gencode=arch={0},code={0}",
                                             for_hopper ? "compute_90a" : "compute_90"),
                                 "--no-compress", "-cudart=none", "-cudadevrt=none",
                                 "--pre-include", runtime / "gridrun_properties.cuh", "-L", runtime,
                                 "-lgridrun_runtime", "-Xlinker=--allow-shlib-undefined"});
}

}  // namespace

void remove_options(std::vector<std::string>& options, Words names,
                    bool (*unwanted)(std::string_view value)) {
  for (auto at = options.begin(); at != options.end();) {
    const std::size_t split_at = at->find_first_of("= ");
    const bool has_next = split_at == std::string::npos && at + 1 != options.end();
    const std::string value = has_next ? at[1] : at->substr(split_at + 1);
    const bool goes = std::ranges::count(names, at->substr(0, split_at)) > 0 && unwanted(value);
    at = goes ? options.erase(at, at + (has_next ? 2 : 1)) : at + 1;
  }
}

std::vector<std::string> nvcc_options(const KernelVariant& variant, int architecture) {
  static constexpr auto arch = words("-arch", "--gpu-architecture");
  std::vector<std::string> given = variant.options;
  given.insert(given.end(), variant.flags.begin(), variant.flags.end());
  // To nvcc, `native` is the GPU of the machine that compiles, which may be a login node. And its
  // `sm_90a` also makes plain PTX, which wgmma is not.
  const bool for_hopper = std::ranges::any_of(
      given, [](const std::string& option) { return option.ends_with("sm_90a"); });
  const std::size_t count = given.size();
  remove_options(given, arch, [](std::string_view value) { return value == "sm_90a"; });
  if (for_hopper && given.size() < count) architecture = 90;
  remove_options(given, arch, [](std::string_view value) { return value == "native"; });

  // A section for each function lets the linker drop those that nothing calls.
  std::vector<std::string> options = {
      "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-ffunction-sections,-fdata-sections,"
      "-iquote,."};
  if (!any_starts_with(given, words("-O", "--optimize"))) options.emplace_back("-O2");
  if (!any_starts_with(given, words("-G", "--device-debug", "-lineinfo", "--generate-line-info"))) {
    options.emplace_back("-lineinfo");
  }
  const bool for_cpu = !variant.runtime_folder.empty();
  if (!any_starts_with(given, arch) &&
      !any_starts_with(variant.options, words("-gencode", "--generate-code"))) {
    options.push_back(architecture == 90 && (!for_cpu || for_hopper)
                          ? "-gencode=arch=compute_90a,code=sm_90a"
                          : fmt::format("-arch=sm_{}", architecture));
  }
  options.insert(options.end(), given.begin(), given.end());
  if (for_cpu) build_for_cpu(options, variant.runtime_folder);
  return options;
}

std::vector<std::string> inherited_nvcc_options() {
  std::vector<std::string> options;
  for (const char* const name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    const char* const setting = std::getenv(name);
    options.emplace_back(setting ? setting : "");
  }
  return options;
}

}  // namespace gridrun
