// Slurm, through its command-line clients. A client's failure is a MachineFailure in its own words.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace gridrun {

// The controller did not answer, so a request may or may not have reached it.
class SlurmUnreachable : public MachineFailure {
 public:
  using MachineFailure::MachineFailure;
};

// Runs a client and returns what it printed.
std::string call_slurm(std::vector<std::string> arguments);

// `environment` without what a surrounding job put there, or what would filter a client's answer.
std::vector<std::string> client_environment(std::vector<std::string> environment);

struct JobId {
  std::string number;
  std::string cluster;  // empty unless sbatch named one
};
// From what `sbatch --parsable` printed.
JobId parse_job_id(std::string_view output);

// A job, or one task of an array, that is still in the queue.
struct QueueEntry {
  std::string job;
  std::optional<unsigned> task;
  std::string state;  // PENDING, RUNNING, COMPLETING, ...
  std::string node;
  std::string reason;
  std::string script;

  // "12_3", or "12" outside an array.
  [[nodiscard]] std::string id() const;
  // Whether it waits in the queue, in any of the states that Slurm has for that.
  [[nodiscard]] bool is_waiting() const;
  [[nodiscard]] bool is_ending() const { return state == "COMPLETING"; }
};
// An empty `cluster` is the local one.
std::vector<QueueEntry> list_queue(const std::set<unsigned>& users, const std::string& cluster);
void cancel_jobs(const std::set<std::string>& jobs, const std::string& cluster);

struct ClusterNode {
  std::string name;
  std::string partition;  // a node comes once for each that it is in
  bool in_default_partition = false;
  unsigned cpus = 0;
  unsigned memory_mib = 0;
  unsigned gpus = 0;
  std::string state;

  [[nodiscard]] bool is_out_of_service() const;
};
// From the lines "name|partition|cpus|memory|gres|state".
std::vector<ClusterNode> parse_nodes(std::string_view listing);
// Takes off what each node holds back for itself. `details` are from `scontrol -o show nodes`.
void deduct_reserved(std::string_view details, std::vector<ClusterNode>& nodes);

// What a request has to fit.
struct ClusterLimits {
  unsigned array_size = 1001;      // Slurm's default; 0 where arrays are off
  std::vector<ClusterNode> nodes;  // empty if unknown
};
// Leaves the defaults where Slurm does not answer: sbatch will say why.
ClusterLimits ask_cluster_limits(const std::string& cluster);

// Nothing unless `text` is all digits, and fits.
std::optional<unsigned> whole_number(std::string_view text);
// The word that follows `label`, as in "Restarts=2 ..."; empty without the label.
std::string_view word_after(std::string_view text, std::string_view label);

}  // namespace gridrun
