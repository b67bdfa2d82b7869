// Runs a job's `baseline` beside its cases.
#pragma once

#include "compile/kernel_cache.hpp"
#include "execute/case_run.hpp"

namespace gridrun {

// Null without a baseline.
const KernelVariant* baseline_variant(const Case& spec);
// The case with its baseline as the program, held to the same checks and writing no files. `built`
// tells whether the baseline is a launcher, which has no use for the job's launch shape.
Case baseline_case(const Case& spec, const CompiledKernel& built);

// Cases that share their inputs and their baseline share its measurement too, for one turn.
class BaselineRunner {
 public:
  using Compile = std::function<std::shared_ptr<const CompiledKernel>(const KernelVariant&)>;
  explicit BaselineRunner(Compile compile) : compile_(std::move(compile)) {}

  // Adds the baseline to the result of a case that has run well. A wrong baseline fails the case.
  void run(const Case& spec, const CaseContext& context, unsigned turn, CaseResult& result);

 private:
  Compile compile_;
  std::pair<std::string, KernelVariant> measured_for_;
  CaseResult measured_;
};

}  // namespace gridrun
