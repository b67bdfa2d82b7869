#pragma once

#include <string_view>

#include "ops/operation.hpp"

namespace gridrun {

enum class VerifyMode : std::uint8_t { full, sample, off };
enum class Keep : std::uint8_t { all, failed, none };

struct Timing {
  std::optional<std::uint64_t> samples;  // nothing: `auto`
  bool cold_cache = true;
};

// What the run does with a buffer, besides passing it to the operation.
struct BufferFiles {
  std::string save;    // where an input is written, if anywhere
  std::string output;  // where an output is written
  std::string pinned_digest;
  bool loaded = false;  // from a file, not generated
};

// One variation of a job, with every value worked out.
struct Case {
  std::string op;  // the built-in's or the kernel's name
  Dtype dtype = Dtype::f32;
  std::uint64_t seed = 0;
  std::vector<Buffer> buffers;     // inputs first
  std::vector<BufferFiles> files;  // one for each buffer
  std::shared_ptr<Operation> operation;
  std::optional<LaunchShape> launch;  // nothing: `auto`
  VerifyMode verify = VerifyMode::full;
  std::optional<Tolerance> tolerance;
  Keep keep = Keep::all;
  std::uint64_t print = 0;
  std::optional<Timing> timing;
  double soak_seconds = 0;
  double timeout_seconds = 600;
  std::vector<std::string> notes;  // on its input files, for the log
};

std::string_view name_of(VerifyMode mode);

// What a case needs. All saturate.
struct Footprint {
  std::uint64_t device_bytes = 0;  // without an operation's workspace
  std::uint64_t host_bytes = 0;
  std::uint64_t disk_bytes = 0;  // at the least, if it passes
  double seconds = 0;            // a rough guess, for sharing out work
};

Footprint footprint_of(const Case& spec);
// Small inputs are made once and held, whether or not the operation could stream them.
bool holds_inputs(const Case& spec);

}  // namespace gridrun
