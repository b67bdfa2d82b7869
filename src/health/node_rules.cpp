#include "health/node_rules.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "health/state_rules.hpp"

namespace gridrun {
namespace {

using Scope = NodeEvidence::Scope;

// The first of each code stands for the others.
void settle(std::vector<Cause>& causes) {
  std::vector<Cause> kept;
  for (const auto verdict :
       {HealthVerdict::failed, HealthVerdict::unknown, HealthVerdict::warning}) {
    for (const Cause& cause : causes) {
      if (cause.verdict != verdict || std::ranges::count(kept, cause.code, &Cause::code) > 0)
        continue;
      kept.push_back(cause);
    }
  }
  causes = std::move(kept);
}

void add_all(std::vector<Cause>& causes, const std::vector<Cause>& more) {
  causes.insert(causes.end(), more.begin(), more.end());
}

class NodeJudge {
 public:
  explicit NodeJudge(const NodeEvidence& evidence)
      : evidence_(evidence), health_{evidence.node, evidence.causes} {}

  NodeHealth judge() {
    for (const GpuWork& work : evidence_.gpus) {
      health_.gpus.push_back({.uuid = work.info.identity.uuid, .name = work.info.identity.name});
    }
    for (const NodeWatch& watch : evidence_.watches) judge_watch(watch);
    if (evidence_.scope != Scope::damage && evidence_.uses_gpus) {
      for (std::size_t i = 0; i < evidence_.gpus.size(); ++i) judge_opened_gpu(i);
      judge_needs();
    }
    settle(health_.causes);
    for (GpuHealth& gpu : health_.gpus) settle(gpu.causes);
    return std::move(health_);
  }

 private:
  void judge_driver(const NodeState& state) {
    using enum NodeState::Driver;
    if (state.driver == silent || (state.driver == broken && evidence_.scope != Scope::damage)) {
      health_.causes.push_back({HealthVerdict::failed, "driver", state.problem, action::reboot});
    } else if (state.driver == unreadable && evidence_.scope == Scope::passive) {
      health_.causes.push_back(
          {HealthVerdict::unknown, "not_checked", state.problem, "install the NVIDIA driver"});
    }
  }

  // Null for a GPU that is not the run's to judge.
  GpuHealth* health_of(const GpuState& state, bool hides_gpus) {
    for (GpuHealth& gpu : health_.gpus) {
      if (state.uuid.empty() ? gpu.index == state.index : gpu.uuid == state.uuid) return &gpu;
    }
    if (evidence_.scope == Scope::damage ||
        (evidence_.scope == Scope::active && hides_gpus && !state.is_lost)) {
      return nullptr;
    }
    GpuHealth& gpu = health_.gpus.emplace_back(GpuHealth{state.index, state.uuid, state.name});
    if (evidence_.scope == Scope::active) {
      gpu.causes.push_back({HealthVerdict::unknown, "not_checked",
                            "the driver lists it, but no case ran on it", action::again});
    }
    return &gpu;
  }

  void judge_watch(const NodeWatch& watch) {
    const NodeState last = watch.after.value_or(watch.before);
    judge_driver(last);
    for (const GpuState& before : watch.before.gpus) {
      GpuHealth* const gpu = health_of(before, watch.hides_gpus);
      if (!gpu) continue;
      const auto found = std::ranges::find(last.gpus, before.index, &GpuState::index);
      const GpuState& after = found == last.gpus.end() ? before : *found;
      gpu->index = before.index;
      add_all(gpu->causes, causes_of_damage(before, after));
      if (evidence_.scope == Scope::damage) continue;
      add_all(gpu->causes, causes_in_state(after));
      add_all(gpu->causes, causes_under_load(before, after, watch.seconds));
      gpu->not_checked = topics_not_read(before);
      links_[before.uuid] = link_gb_per_s(before);
    }
  }

  void judge_opened_gpu(std::size_t i) {
    GpuHealth& gpu = health_.gpus[i];
    if (!gpu.index) gpu.not_checked.emplace_back("all that NVML reports");
    judge_work(evidence_.gpus[i], evidence_.gpus, links_[gpu.uuid], gpu);
  }

  void judge_needs() {
    const auto& [wanted, model] = evidence_.needs;
    const bool was_seen = !evidence_.watches.empty() || !evidence_.gpus.empty();
    // A GPU that the driver lists and CUDA cannot open is of no use to a job.
    const std::size_t count =
        evidence_.scope == Scope::active ? evidence_.gpus.size() : health_.gpus.size();
    if (was_seen && wanted && count < *wanted) {
      health_.causes.push_back({HealthVerdict::failed, "missing_gpu",
                                fmt::format("it has {} of {}", count, counted(*wanted, "GPU")),
                                "drain and reboot the node; if one stays missing, reseat it"});
    } else if (health_.gpus.empty() && health_.causes.empty()) {
      health_.causes.push_back(
          {HealthVerdict::unknown, "not_checked", "no GPU was found", action::again});
    }
    for (GpuHealth& gpu : health_.gpus) {
      if (model.empty() || gpu.name.empty() || fnmatch(model.c_str(), gpu.name.c_str(), 0) == 0)
        continue;
      gpu.causes.push_back({HealthVerdict::failed, "wrong_model",
                            fmt::format("it is {}, not {}", gpu.name, model),
                            "correct the node's list of GPUs, or the job file's"});
    }
  }

  const NodeEvidence& evidence_;
  NodeHealth health_;
  std::map<std::string, std::optional<double>> links_;  // by UUID
};

}  // namespace

NodeHealth judge_node(const NodeEvidence& evidence) { return NodeJudge(evidence).judge(); }

}  // namespace gridrun
