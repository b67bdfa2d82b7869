#include "run/survey.hpp"

#include <fmt/format.h>

#include "base/host.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "ops/nvcc.hpp"
#include "ops/own_kernel.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_file_notes = 20;

// Asks another process, since this one must not touch CUDA. A worker whose GPU differs compiles
// for itself.
int likely_architecture(const DeviceChoice& device) {
  std::error_code ignored;
  if (device.kind == DeviceChoice::Kind::cpu ||
      !std::filesystem::exists("/dev/nvidiactl", ignored)) {
    return default_architecture;
  }
  const Json listing = parse_record(capture(tethered({{own_image(), "devices", "--json"}})).output);
  const Json::json_pointer path(fmt::format("/gpus/{}/architecture", device.index));
  return listing.contains(path) ? listing[path].get<int>() : default_architecture;
}

}  // namespace

Survey survey_cases(Plan& plan, std::span<const std::size_t> indices, const DeviceChoice& device,
                    const Plan::Visitor& visit) {
  Survey survey;
  std::set<KernelVariant> variants;
  std::vector<std::size_t> own_kernel_cases;
  plan.validate(indices, [&](std::size_t index, const Case& spec) {
    survey.disk_bytes = saturating_add(survey.disk_bytes, footprint_of(spec).disk_bytes);
    if (const auto* const own = dynamic_cast<const OwnKernel*>(spec.operation.get())) {
      own_kernel_cases.push_back(index);
      for (KernelVariant& variant : own->variants()) variants.insert(std::move(variant));
    }
    for (const std::string& note : spec.notes) {
      std::vector<std::string>& notes = survey.file_notes;
      if (notes.size() < most_file_notes && std::ranges::count(notes, note) == 0)
        notes.push_back(note);
    }
    if (visit) visit(index, spec);
  });
  if (variants.empty()) return survey;

  survey.nvcc = nvcc_version();
  const int architecture = likely_architecture(device);
  const std::vector<KernelVariant> listed(variants.begin(), variants.end());
  parallel_for(listed.size(),
               [&](std::uint64_t i, unsigned) { compile_kernel(listed[i], architecture); });
  for (const KernelVariant& variant : listed) {
    const auto compiled = compile_kernel(variant, architecture);
    survey.sources.insert(compiled->own_files.begin(), compiled->own_files.end());
    if (!compiled->errors.empty() &&
        std::ranges::count(survey.compile_errors, compiled->errors) == 0) {
      survey.compile_errors.push_back(compiled->errors);
    }
  }
  plan.validate(own_kernel_cases, [&](std::size_t, const Case& spec) {
    dynamic_cast<const OwnKernel&>(*spec.operation).check_signatures(architecture);
  });
  return survey;
}

void require_disk_space(const Path& folder, std::uint64_t bytes) {
  const std::uint64_t free = free_disk_space(folder);
  if (bytes <= free) return;
  throw MachineFailure(
      fmt::format("the files to write need at least {}, and the disk that holds '{}' has {} free; "
                  "'keep: failed' or 'keep: none' writes fewer",
                  format_bytes(bytes), folder.native(), format_bytes(free)));
}

}  // namespace gridrun
