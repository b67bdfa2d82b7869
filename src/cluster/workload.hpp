// Estimates what a plan's cases cost, to share them out and to ask Slurm for enough.
#pragma once

#include "job/plan.hpp"

namespace gridrun {

// What one task asks Slurm for, per device.
struct TaskNeeds {
  unsigned cpus = 1;
  std::uint64_t memory_mib = 0;
};

// The estimated cost of a plan's cases.
class Workload {
 public:
  Workload(const Plan& plan, const DeviceChoice& device)
      : plan_(plan), seconds_(plan.units()), device_(device) {}

  void add(std::size_t index, const Case& spec);
  [[nodiscard]] const std::vector<double>& seconds() const { return seconds_; }
  [[nodiscard]] TaskNeeds needs(bool compiles) const;

 private:
  const Plan& plan_;
  std::vector<double> seconds_;  // for each of its units
  DeviceChoice device_;
  double longest_computation_ = 0;
  std::uint64_t most_host_bytes_ = 0;
  bool compiles_ahead_ = false;
};

// Each case's shard. The costliest go first, each to the shard with the least work so far.
std::vector<unsigned> balance_shards(const std::vector<double>& seconds, unsigned shards);

// What a process needs to hold a run's record.
std::uint64_t record_memory_mib(std::uint64_t results);

}  // namespace gridrun
