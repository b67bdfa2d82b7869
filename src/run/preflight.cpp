#include "run/preflight.hpp"

#include <fmt/format.h>

#include "base/host.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "compile/nvcc.hpp"
#include "compile/user_call.hpp"
#include "device/devices.hpp"
#include "execute/footprint.hpp"
#include "run/baseline.hpp"
#include "run/likely_device.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_file_notes = 20;

// Visits the case's UserKernel and each HostFunction.
template <class Visit>
void for_each_user_call(const Case& spec, const Visit& visit) {
  if (const UserKernel* const kernel = spec.program.user_kernel()) visit(*kernel);
  for (const Reference* const reference : spec.references()) {
    if (const HostFunction* const function = reference->needs(spec.buffers, {}).function)
      visit(*function);
  }
}

// Compiles the user's code that cases call, and checks the calls.
class Builds {
 public:
  Builds(Plan& plan, const DeviceChoice& device, Preflight& preflight)
      : plan_(plan), device_(device), preflight_(preflight) {}

  void add(std::size_t index, const Case& spec) {
    // A search compiles its points as it goes. Here it is enough that one of each file compiles.
    constexpr std::size_t most_points_tried = 32;
    const UserKernel* const kernel = spec.program.user_kernel();
    if (!spec.is_tuned) {
      add_variants(index, spec);
    } else if (kernel && spec.cannot_launch.empty()) {
      std::vector<std::size_t>& points =
          points_of_file_[{plan_.job(index).name, kernel->variant.file}];
      if (points.size() < most_points_tried) points.push_back(index);
    }
  }

  void compile_and_check() {
    if (variants_.empty() && points_of_file_.empty()) return;
    preflight_.nvcc = nvcc_version();
    with_likely_architecture(device_, [&](int architecture) {
      architecture_ = architecture;
      compile_with_first_points();
    });
    for (const auto& [file, points] : points_of_file_) {
      const std::size_t index = first_that_compiles(points);
      add_variants(index, plan_.resolve(index));
    }
    compile_kernels(variants_, architecture_);
    for (const KernelVariant& variant : variants_) note_build(variant);
    plan_.validate(callers_, [&](std::size_t, const Case& spec) { check_calls(spec); });
  }

 private:
  [[nodiscard]] KernelVariant build_of(const KernelVariant& variant) const {
    return device_.kind == DeviceChoice::Kind::cpu ? built_for_cpu(variant) : variant;
  }

  [[nodiscard]] std::shared_ptr<const CompiledKernel> compiled(const KernelVariant& variant) const {
    return compile_kernel(build_of(variant), architecture_);
  }

  void add_variants(std::size_t index, const Case& spec) {
    for_each_user_call(spec, [&](const auto& call) {
      variants_.insert(build_of(call.variant));
      if (callers_.empty() || callers_.back() != index) callers_.push_back(index);
    });
    if (const KernelVariant* const baseline = baseline_variant(spec)) {
      baselines_.insert(*variants_.insert(build_of(*baseline)).first);
    }
    if (const OutsideProcess* const process = spec.program.process(); process && process->build) {
      variants_.insert(build_of(*process->build));
    }
  }

  // A search's first point mostly compiles, and then all that is needed is built side by side.
  void compile_with_first_points() {
    Builds likely = *this;
    for (const auto& [file, points] : points_of_file_) {
      likely.add_variants(points.front(), plan_.resolve(points.front()));
    }
    compile_kernels(likely.variants_, architecture_);
  }

  // Or else the first of all, whose errors are then reported.
  std::size_t first_that_compiles(std::span<const std::size_t> points) {
    const auto variant_of = [&](std::size_t index) {
      return plan_.resolve(index).program.user_kernel()->variant;
    };
    if (compiled(variant_of(points.front()))->errors.empty()) return points.front();
    for (std::span rest = points.subspan(1); !rest.empty();) {
      const std::span batch = rest.first(std::min<std::size_t>(rest.size(), thread_count()));
      std::set<KernelVariant> variants;
      for (const std::size_t index : batch) variants.insert(build_of(variant_of(index)));
      compile_kernels(variants, architecture_);
      for (const std::size_t index : batch) {
        if (compiled(variant_of(index))->errors.empty()) return index;
      }
      rest = rest.subspan(batch.size());
    }
    return points.front();
  }

  void note_build(const KernelVariant& variant) {
    const auto build = compile_kernel(variant, architecture_);
    preflight_.sources.insert(build->own_files.begin(), build->own_files.end());
    // The CPU passes over a baseline that needs a closed library.
    const bool is_passed_over = device_.kind == DeviceChoice::Kind::cpu &&
                                baselines_.contains(variant) && !build->missing_symbols.empty();
    std::vector<std::string>& errors = preflight_.compile_errors;
    if (!build->errors.empty() && !is_passed_over &&
        std::ranges::count(errors, build->errors) == 0) {
      errors.push_back(build->errors);
    }
  }

  void check_calls(const Case& spec) const {
    for_each_user_call(
        spec, [&](const auto& call) { check_call(call, *compiled(call.variant), spec.buffers); });
    const KernelVariant* const variant = baseline_variant(spec);
    if (!variant) return;
    const auto build = compiled(*variant);
    try {
      check_call(*baseline_case(spec, *build).program.user_kernel(), *build, spec.buffers);
    } catch (const BadInput& problem) {
      throw BadInput(fmt::format("for the baseline, which may have its own 'args' and 'launch': {}",
                                 problem.what()));
    }
  }

  Plan& plan_;
  const DeviceChoice& device_;
  Preflight& preflight_;
  int architecture_ = default_architecture;
  std::set<KernelVariant> variants_;
  std::set<KernelVariant> baselines_;
  std::vector<std::size_t> callers_;
  std::map<std::pair<std::string, Path>, std::vector<std::size_t>> points_of_file_;  // of each job
};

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
  Builds builds(plan, device, preflight);
  std::vector<std::uint64_t> points_seen(plan.searches().size());
  plan.validate(indices, [&](std::size_t index, const Case& spec) {
    const std::optional<std::size_t> search = plan.search_of(index);
    if (!search || ++points_seen[*search] <= plan.tuning(*search).most_cases()) {
      preflight.disk_bytes = saturating_add(preflight.disk_bytes, footprint_of(spec).disk_bytes);
    }
    builds.add(index, spec);
    add_file_notes(spec, preflight.file_notes);
    if (visit) visit(index, spec);
  });
  const std::vector<Path> python_files = plan.inputs().python()->files();
  preflight.sources.insert(python_files.begin(), python_files.end());
  builds.compile_and_check();
  return preflight;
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
