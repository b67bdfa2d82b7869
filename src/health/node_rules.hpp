// Folds all that is known of one node into its verdict.
#pragma once

#include "case/gpu_state.hpp"
#include "health/result_rules.hpp"

namespace gridrun {

struct NodeEvidence {
  enum class Scope : std::uint8_t {
    damage,   // an ordinary run: only what befell the GPUs that it used
    passive,  // one reading of every GPU
    active    // every case on every GPU
  };

  std::string node;
  Scope scope = Scope::damage;
  bool uses_gpus = true;
  NodeNeeds needs;
  std::vector<NodeWatch> watches;  // one for each attempt, oldest first
  std::vector<GpuWork> gpus;       // that a worker opened
  std::vector<Cause> causes;       // that only the run's record shows
};

NodeHealth judge_node(const NodeEvidence& evidence);

}  // namespace gridrun
