// A job file, read and checked as far as is possible before its sweeps are expanded.
#pragma once

#include <map>
#include <optional>

#include "base/file.hpp"
#include "case/device_choice.hpp"
#include "case/gpu_state.hpp"
#include "job/tuning.hpp"

namespace gridrun {

struct Job {
  std::string name;
  NodePtr node;  // with defaults and overrides applied
  Sweep sweep;
  std::optional<Tuning> tuning;

  [[nodiscard]] bool has_where() const { return sweep.apply(node, 0)->find("where") != nullptr; }
};

// A job file's `frozen` map: where to find each file that its jobs name.
struct FrozenPath {
  std::string path;    // relative to the job file
  std::string digest;  // of a file that stays outside the run folder
};
using FrozenPaths = std::map<std::string, FrozenPath>;

// One of sbatch's long options, without its dashes. A flag has no value.
struct SlurmOption {
  std::string name;
  std::optional<std::string> value;
};

// A param that --set gave, which some job must then read.
struct SetParam {
  JobPath path;
  std::optional<std::string> job;
};

struct JobFile {
  Path path;
  std::string name;
  DeviceChoice device;
  std::string python;  // a name in PATH, or an absolute path; empty for the default
  std::vector<SlurmOption> slurm;
  NodeNeeds node;
  FrozenPaths frozen;
  bool is_frozen = false;
  std::vector<Job> jobs;
  std::vector<SetParam> set_params;
  // Mistakes that did not stop the reading. Plan::validate reports them with the cases' own.
  Diagnostics mistakes;
};

// `overrides` are --set's values. Throws BadInput for a file that cannot be read at all.
JobFile load_job_file(const Path& path, std::span<const std::string> overrides = {});
JobFile parse_job_file(const Path& path, std::string text,
                       std::span<const std::string> overrides = {});

// The file with its defaults and overrides written into the jobs.
std::string write_job_file(const JobFile& file);

}  // namespace gridrun
