// Turns one variation's tree into a Case. Each part reports its own mistakes and lets the others
// go on, unless they depend on it.
#pragma once

#include "case/case.hpp"
#include "job/job_inputs.hpp"
#include "job/params.hpp"
#include "ops/builtin.hpp"

namespace gridrun {

// What `verify`, or one output's `expect`, says about the tolerance.
struct GivenTolerance {
  std::optional<Tolerance> figures;
  const Node* of_change = nullptr;  // where it says `relative_to: change`

  // Replaces what `check` has, if it says anything. An output that is not updated in place has no
  // change, and keeps to its value.
  void apply_to(OutputCheck& check, const Buffer& output) const;
};

struct CaseReader {
  const Node& job;
  Params& params;
  JobInputs& inputs;
  Diagnostics& diagnostics;
  // Also try every value of a formula. A run does so once, before anything starts.
  bool thorough = false;
  Case spec;
  GivenTolerance tolerance;  // under `verify`, for every output

  // Whether `read(value)` went well, or the job has no such key.
  template <class Read>
  bool with_key(std::string_view key, const Read& read) {
    const Node* const value = job.find(key);
    return !value || diagnostics.attempt([&] { read(*value); });
  }

  // `check` throws BadInput for a launch shape that no GPU takes. That is a mistake at `node`,
  // except in a point of a search, which is then skipped.
  void check_launchable(const Node& node, const std::function<void()>& check);
};

// Nothing if it has mistakes.
std::optional<Case> read_case(CaseReader& reader);

// The parts that built-in operations and own kernels share.

Dtype read_dtype(const Node& node);
const BuiltinOp& read_op(const Node& node);
// Refuses a dtype that the op lacks, and reads its param.
OpSizes read_op_param(CaseReader& reader, const BuiltinOp& op, Dtype dtype, const Node& place);
// The sizes that `shape` gives, in the order of the op's size names. It may leave some out.
std::vector<std::optional<std::uint64_t>> read_named_sizes(CaseReader& reader, const BuiltinOp& op,
                                                           const Node& shape);
// Fills the gaps in `sizes` from the shapes that inputs have. Throws if some are left.
Shape complete_sizes(const BuiltinOp& op, std::vector<std::optional<std::uint64_t>> sizes,
                     std::span<const std::optional<Shape>> input_shapes, const Node& place);
GivenTolerance read_tolerance(Params& params, const Node& map);
std::string read_digest(const Node& node);
// A plain name that no other file of the case has.
std::string read_file_name(const CaseReader& reader, const Node& node);
// `output` is the shape that a missing grid covers, if there is one such shape.
std::optional<LaunchShape> read_launch(CaseReader& reader, const Node& launch, const Shape* output);

void read_builtin_case(CaseReader& reader, const Node& op);
void read_kernel_case(CaseReader& reader, const Node& kernel);

}  // namespace gridrun
