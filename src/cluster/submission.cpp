#include "cluster/submission.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "run/supervisor.hpp"

namespace gridrun {
namespace {

// Slurm gives a task 30 s between TERM and KILL, by default.
constexpr double cancel_patience_seconds = 90;

class Submitter {
 public:
  Submitter(const RunFolder& run, SubmitRequest order)
      : run_(run),
        order_(std::move(order)),
        journal_(run, std::nullopt),
        deadline_seconds_(ClusterRequest::of(run.manifest).deadline_seconds) {
    // Before sbatch is called: a task may start before it returns.
    journal_.add_event(
        submission_event(order_.id, order_.shards, order_.options, deadline_seconds_));
  }

  // `live` are the run's jobs from earlier submissions.
  Receipt submit(const ClusterLimits& limits, std::set<std::string> live) {
    for (BatchJob& job : shard_jobs(run_, order_, limits)) submit_shards(job);
    live.insert(receipt_.jobs.begin(), receipt_.jobs.end());
    if (!receipt_.jobs.empty() && !receipt_.is_uncertain) {
      // Before the merge job, which takes it out of the queue if the shards end in time.
      if (deadline_seconds_ > 0) {
        submit_clerical(deadline_job(run_, order_),
                        "there is no deadline job, so only 'gridrun status' enforces the deadline");
      }
      receipt_.merge_job =
          submit_clerical(merge_job(run_, order_, live),
                          "there is no merge job, so each shard merges the journals as it ends");
    }
    if (receipt_.merge_job.empty()) journal_.add_event(no_merge_job_event());
    journal_.end(receipt_.refusals.empty() ? "finished" : "error");
    return receipt_;
  }

 private:
  std::string send(BatchJob& job) {
    if (!cluster_.empty()) job.options.set({"clusters", cluster_});
    job.write_script();
    const JobId id = parse_job_id(call_slurm(job.command()));
    // Of several clusters Slurm picks one, and a dependency cannot reach into another.
    if (job.options.has("clusters") || !id.cluster.empty()) {
      cluster_ = id.cluster.empty() ? job.options.value("clusters") : id.cluster;
    }
    return id.number;
  }

  void submit_shards(BatchJob& job) {
    if (receipt_.is_uncertain || stop_signal() != 0) {
      journal_.add_event(refused_event(job.shards, "not submitted"));
      return;
    }
    std::string number;
    try {
      number = send(job);
    } catch (const SlurmUnreachable& failure) {
      receipt_.is_uncertain = true;
      receipt_.refusals.emplace_back(failure.what());
      return;
    } catch (const MachineFailure& failure) {
      const std::string node = job.options.value("nodelist");
      receipt_.refusals.push_back((run_.manifest.nodes.empty() ? "" : "node " + node + ": ") +
                                  failure.what());
      const std::string why(split(failure.what(), '\n').back());
      journal_.add_event(refused_event(job.shards, why));
      return;
    }
    journal_.add_event(accepted_event(number, cluster_, job.shards, job.first_shard));
    receipt_.jobs.insert(number);
    receipt_.shards.insert(receipt_.shards.end(), job.shards.begin(), job.shards.end());
    if (job.options.has("partition")) partition_ = job.options.value("partition");
    asks_for_memory_ = job.options.has("mem");
  }

  // Returns its id, or nothing if it is refused.
  std::string submit_clerical(BatchJob job, std::string_view consequence) {
    if (!partition_.empty()) job.options.set({"partition", partition_});
    // Where the site does not count memory, any request for it is refused.
    if (!asks_for_memory_) job.options.remove("mem");
    try {
      return send(job);
    } catch (const MachineFailure& failure) {
      receipt_.warnings.push_back(fmt::format("{}: {}", consequence, failure.what()));
      return "";
    }
  }

  const RunFolder& run_;
  SubmitRequest order_;
  Journal journal_;
  unsigned deadline_seconds_;
  Receipt receipt_;
  std::string cluster_;
  std::string partition_;  // one that has taken a job
  bool asks_for_memory_ = false;
};

std::set<std::string> job_numbers(const SubmittedRun& run, bool (*wanted)(const RunJob&)) {
  std::set<std::string> numbers;
  if (const auto& jobs = run.jobs()) {
    for (const RunJob& job : *jobs) {
      if (wanted(job)) numbers.insert(job.entry.job);
    }
  }
  return numbers;
}

bool runs_shards(const RunJob& job) { return job.shard.has_value(); }

}  // namespace

Receipt submit_order(SubmittedRun& run, SubmitRequest order, const ClusterLimits& limits) {
  const RunFolder folder = run.record().folder();
  const std::set<std::string> live = job_numbers(run, runs_shards);
  catch_stop_signals();
  Submitter submitter(folder, std::move(order));
  run.reload();
  run.record().write_summary();
  const Receipt receipt = submitter.submit(limits, live);
  run.reload();
  if (receipt.jobs.empty() && !receipt.is_uncertain) run.record().write_summary();
  return receipt;
}

SubmitRequest order_for_missing(SubmittedRun& run, bool rerun_failed) {
  if (run.record().state() != "finished") run.ask_slurm();
  // If one of them is being requeued after all, two copies do no harm.
  run.disregard_ending_jobs();
  const RunRecord& record = run.record();
  SubmitRequest order{.options = run.history().options};
  for (const ShardStatus& status : run.shards()) {
    if (status.is_live()) continue;
    bool has_work = status.counts.has_work_left();
    for (unsigned slot = 0; slot < record.slots(status.shard) && !has_work; ++slot) {
      has_work = !pending_tasks(record, status.shard, slot, rerun_failed).empty();
    }
    if (has_work) order.shards.push_back(status.shard);
  }
  if (rerun_failed) {
    record.for_each_result([&](const ResultLine& result) {
      order.rerun_round = std::max(order.rerun_round, result.round + 1);
    });
  }
  if (!run.history().cluster.empty()) order.options.set({"clusters", run.history().cluster});
  return order;
}

std::set<std::string> cancel_run(SubmittedRun& run) {
  const auto any_job = [](const RunJob&) { return true; };
  run.ask_slurm();
  std::set<std::string> cancelled = job_numbers(run, any_job);
  // First, so that no task requeues itself.
  if (run.is_live()) {
    record_events(run.record().folder(), std::array{cancel_event(run.history().submissions)});
  }
  const Stopwatch waited;
  for (double pause = 0.2;; pause = std::min(pause * 1.5, 5.0)) {
    const std::set<std::string> left = job_numbers(run, any_job);
    if (left.empty()) break;
    if (waited.seconds() > cancel_patience_seconds) {
      throw MachineFailure(
          fmt::format("job {} is cancelled, but Slurm has not ended it yet; its node may be down",
                      fmt::join(left, ", ")));
    }
    // The merge job goes first, or the end of the others would start it.
    const std::string& cluster = run.history().cluster;
    cancel_jobs(job_numbers(run, [](const RunJob& job) { return !job.shard; }), cluster);
    cancel_jobs(job_numbers(run, runs_shards), cluster);
    cancelled.insert(left.begin(), left.end());
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    run.ask_slurm();
  }
  run.reload();
  return cancelled;
}

}  // namespace gridrun
