#include "run/preflight.hpp"

#include <fmt/format.h>

#include "base/blocking_call.hpp"
#include "base/host.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/nvcc.hpp"
#include "compile/user_call.hpp"
#include "device/devices.hpp"
#include "execute/footprint.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_file_notes = 20;

bool has_gpu_node() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored);
}

// Asks another process, since this one must not touch CUDA. A worker whose GPU differs compiles
// for itself.
int likely_architecture(const DeviceChoice& device) {
  if (device.kind == DeviceChoice::Kind::cpu || !has_gpu_node()) {
    return default_architecture;
  }
  Json listing;
  try {
    listing = parse_record(capture(killed_with_parent({{own_image(), "devices", "--json"}}),
                                   step_timeout_seconds() / 4)
                               .output);
  } catch (const MachineFailure&) {
    return default_architecture;  // a GPU that is stuck is the worker's to report
  }
  const Json::json_pointer path(fmt::format("/gpus/{}/architecture", device.index));
  return listing.contains(path) ? listing[path].get<int>() : default_architecture;
}

// Visits the case's UserKernel and each HostFunction, and returns their number.
template <class Visit>
std::size_t for_each_user_call(const Case& spec, const Visit& visit) {
  std::size_t calls = 0;
  const auto visit_if_any = [&](const auto* call) {
    if (!call) return;
    visit(*call);
    ++calls;
  };
  visit_if_any(spec.program.user_kernel());
  for (const Reference* const reference : spec.references()) {
    visit_if_any(reference->needs(spec.buffers, {}).function);
  }
  return calls;
}

}  // namespace

void add_file_notes(const Case& spec, std::vector<std::string>& notes) {
  for (const std::string& note : spec.notes) {
    if (notes.size() < most_file_notes && std::ranges::count(notes, note) == 0)
      notes.push_back(note);
  }
}

Preflight run_preflight(Plan& plan, std::span<const std::size_t> indices,
                        const DeviceChoice& device, const Plan::Visitor& visit) {
  Preflight preflight;
  const auto build_of = [&](const KernelVariant& variant) {
    return device.kind == DeviceChoice::Kind::cpu ? built_for_cpu(variant) : variant;
  };
  std::set<KernelVariant> variants;
  std::vector<std::size_t> own_kernel_cases;
  plan.validate(indices, [&](std::size_t index, const Case& spec) {
    preflight.disk_bytes = saturating_add(preflight.disk_bytes, footprint_of(spec).disk_bytes);
    const std::size_t calls = for_each_user_call(
        spec, [&](const auto& call) { variants.insert(build_of(call.variant)); });
    if (const OutsideProcess* const process = spec.program.process(); process && process->build) {
      variants.insert(build_of(*process->build));
    }
    if (calls > 0) own_kernel_cases.push_back(index);
    add_file_notes(spec, preflight.file_notes);
    if (visit) visit(index, spec);
  });
  const std::vector<Path> python_files = plan.inputs().python()->files();
  preflight.sources.insert(python_files.begin(), python_files.end());
  if (variants.empty()) return preflight;

  preflight.nvcc = nvcc_version();
  const int architecture = likely_architecture(device);
  compile_kernels(variants, architecture);
  for (const KernelVariant& variant : variants) {
    const auto compiled = compile_kernel(variant, architecture);
    preflight.sources.insert(compiled->own_files.begin(), compiled->own_files.end());
    if (!compiled->errors.empty() &&
        std::ranges::count(preflight.compile_errors, compiled->errors) == 0) {
      preflight.compile_errors.push_back(compiled->errors);
    }
  }
  plan.validate(own_kernel_cases, [&](std::size_t, const Case& spec) {
    for_each_user_call(spec, [&](const auto& call) {
      check_call(call, *compile_kernel(build_of(call.variant), architecture), spec.buffers);
    });
  });
  return preflight;
}

DeviceChoice likely_device(const DeviceChoice& choice) {
  const bool falls_to_cpu = choice.kind == DeviceChoice::Kind::automatic && !has_gpu_node();
  return falls_to_cpu ? DeviceChoice{DeviceChoice::Kind::cpu} : choice;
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
