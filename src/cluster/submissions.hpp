// What has been submitted for a run so far, as events in its journals.
#pragma once

#include <set>

#include "cluster/sbatch_options.hpp"
#include "cluster/workload.hpp"
#include "record/run_record.hpp"

namespace gridrun {

// A manifest's `cluster`.
struct ClusterRequest {
  std::string run_id;  // in the names of the run's scripts, by which its jobs are found
  TaskNeeds needs;
  SbatchOptions options;          // the user's
  unsigned deadline_seconds = 0;  // after each submission; 0 for none

  [[nodiscard]] Json json() const;
  static ClusterRequest of(const Manifest& manifest);
};

// One `submit` or `resume`.
struct Submission {
  std::string id;
  std::vector<unsigned> shards;
  bool is_under_way = false;            // its process is still calling sbatch
  std::optional<std::time_t> deadline;  // only if it is this user's to enforce
  bool has_jobs = false;
  bool lacks_merge_job = false;
  bool is_cancelled = false;
};

// What the journals say of one shard's latest submission.
struct ShardSubmission {
  std::optional<std::size_t> submission;
  std::string job;  // "12_3"
  bool has_started = false;
  bool is_over = false;  // refused, or its task has ended for good
  std::string note;      // why, if there is more to say
};

// What has passed between a run and Slurm, from the events in its journals.
struct Submissions {
  explicit Submissions(const RunRecord& record);

  std::vector<Submission> submissions;  // oldest first
  std::vector<ShardSubmission> shards;
  std::set<unsigned> users;
  SbatchOptions options;  // the user's, as Slurm last took them
  std::string cluster;    // empty: the local one

  // Whether a task has yet to report on the shard, as far as the journals know.
  [[nodiscard]] bool awaits(unsigned shard) const;
  [[nodiscard]] bool is_cancelled(std::string_view submission) const;
};

// The submission whose task made this attempt; empty if another scheduler, or a person, did.
std::string submission_of(const Attempt& attempt);

// The events. A submission's own journal holds those of the first four.
Json submission_event(const std::string& id, const std::vector<unsigned>& shards,
                      const SbatchOptions& options, unsigned deadline_seconds);
// Shard s is the task s - `first_shard` of an array.
Json accepted_event(const std::string& job, const std::string& cluster,
                    const std::vector<unsigned>& shards, std::optional<unsigned> first_shard);
Json refused_event(const std::vector<unsigned>& shards, const std::string& why);
Json no_merge_job_event();
Json task_over_event(const std::string& submission, unsigned shard, const std::string& why);
Json cancel_event(const std::vector<Submission>& submissions);

// Writes a journal that holds only these.
void record_events(const RunFolder& run, std::span<const Json> events);

}  // namespace gridrun
