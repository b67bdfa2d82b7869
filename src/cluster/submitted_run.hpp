// The state of a run on a cluster, from its journals and Slurm's queue.
#pragma once

#include <memory>

#include "cluster/batch_job.hpp"

namespace gridrun {

struct ShardStatus {
  unsigned shard = 0;
  // queued, running; finished, with a verdict for every case; else incomplete, or not_run
  std::string state;
  std::string job;
  std::string node;
  Counts counts;
  std::string note;
  bool was_cut_off = false;  // its last attempt vanished without an end

  [[nodiscard]] bool is_live() const { return state == "queued" || state == "running"; }
};

// A submitted run as it stands. Verdicts come from the journals alone; the queue only tells
// whether more are to come.
class SubmittedRun {
 public:
  explicit SubmittedRun(RunFolder folder);

  // Its state() also knows "queued" and "cancelled".
  [[nodiscard]] const RunRecord& record() const { return *record_; }
  [[nodiscard]] const Submissions& history() const { return *history_; }
  // Without those that have no cases.
  [[nodiscard]] const std::vector<ShardStatus>& shards() const { return shards_; }
  [[nodiscard]] bool is_live() const;
  // Until Slurm is asked, a shard is taken to be in the queue if its task has yet to report.
  [[nodiscard]] const std::optional<std::vector<RunJob>>& jobs() const { return jobs_; }

  // Throws MachineFailure, unless nothing was ever submitted.
  void ask_slurm();
  // Goes on as if the jobs that Slurm is ending, and the caller's `own_shard`, had left the queue.
  void disregard_ending_jobs(std::optional<unsigned> own_shard = std::nullopt);
  // For the merge job, which Slurm starts only when the others have ended.
  void assume_empty_queue();
  // Reads the journals again, if they have changed.
  bool reload();
  // On NFS, gives the journals of tasks that have left the queue a minute to show their ends.
  void await_late_journals();

  // Replaces results.jsonl and run.json. Any number of processes may do so at once.
  void merge();
  void merge_if_stale();

 private:
  void assess();
  [[nodiscard]] std::string overall_state() const;
  [[nodiscard]] std::string missing_shards() const;

  RunFolder folder_;
  std::shared_ptr<const CaseList> cases_;
  std::map<Path, std::uint64_t> journal_sizes_;
  std::unique_ptr<RunRecord> record_;
  std::unique_ptr<Submissions> history_;
  std::optional<std::vector<RunJob>> jobs_;
  std::vector<ShardStatus> shards_;
};

}  // namespace gridrun
