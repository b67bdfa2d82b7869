// One variation of a job, with every value worked out. src/job makes it, and src/execute runs it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case/program.hpp"
#include "case/reference.hpp"

namespace gridrun {

enum class VerifyMode : std::uint8_t { full, sample, off };
enum class Keep : std::uint8_t { all, failed, none };

std::string_view name_of(VerifyMode mode);

// How one output is checked.
struct OutputCheck {
  std::size_t buffer = 0;
  SharedReference reference;           // null if only a digest checks it, or nothing
  std::optional<Tolerance> tolerance;  // replaces the reference's own rule
  std::string pinned_digest;
  // `relative_to: change` with no figure: the default tolerance, of what the output changed by.
  bool defaults_to_change = false;
};

struct Timing {
  std::optional<std::uint64_t> samples;  // nothing: `auto`
  bool cold_cache = true;
  // A search times many points, and spends less on each. One that takes longer than `slow_ms` gets
  // only a few samples.
  double effort = 1;
  double slow_ms = HUGE_VAL;
};

// Checks only ever get stricter, and each step is a number of rules. 1 is those of 0.1.0.
constexpr int newest_rules = 2;

struct CaseOptions {
  int rules = newest_rules;
  VerifyMode verify = VerifyMode::full;
  Keep keep = Keep::all;
  std::uint64_t print = 0;
  std::optional<Timing> timing;
  double soak_seconds = 0;
  double timeout_seconds = 600;
  std::vector<std::string> allow;  // findings that are only warnings; see is_allowed()
};

// Bounds, both included, on a field of the case's result.
struct Limit {
  std::string field;  // "kernel_ms.median"
  std::optional<double> min;
  std::optional<double> max;
};

struct Case {
  Dtype dtype = Dtype::f32;
  std::uint64_t seed = 0;
  std::vector<Buffer> buffers;  // inputs first
  Program program;
  std::optional<Program> baseline;  // to verify and time beside it
  std::vector<OutputCheck> checks;  // one for each output
  CaseOptions options;
  std::vector<Limit> limits;
  std::vector<std::string> warnings;  // that the job alone gives cause for
  std::vector<std::string> notes;     // on its input files, for the log

  bool is_tuned = false;      // a point of a search
  std::string cannot_launch;  // why no GPU takes its launch shape; only a point may have such a one
  // Cases with the same key have the same inputs and wanted outputs. Empty if no other does.
  std::string work_key;

  // Each once, though it may check several outputs.
  [[nodiscard]] std::vector<const Reference*> references() const;
  [[nodiscard]] Coverage coverage(VerifyMode mode) const {
    return {mode == VerifyMode::sample ? std::optional(seed) : std::nullopt};
  }
};

}  // namespace gridrun
