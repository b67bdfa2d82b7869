#include "cluster/submitted_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <thread>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "cluster/host_list.hpp"
#include "run/best_jobs.hpp"
#include "run/frozen_plan.hpp"

namespace gridrun {
namespace {

constexpr double nfs_cache_seconds = 65;

bool is_on_nfs(const Path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

// Opening a file, unlike stat, makes an NFS client ask the server.
std::map<Path, std::uint64_t> measure_journals(const RunFolder& run) {
  std::map<Path, std::uint64_t> sizes;
  for (const Path& file : run.journal_files()) sizes[file] = InputFile(file).size();
  return sizes;
}

std::size_t count_ended(const RunRecord& record) {
  return std::ranges::count_if(record.attempts(),
                               [](const Attempt& attempt) { return !attempt.end.is_null(); });
}

// What is known of one shard.
struct ShardEvidence {
  const Attempt* latest = nullptr;
  bool is_at_work = false;
  const QueueEntry* job = nullptr;
  bool may_be_queued = false;  // for all that Slurm has said
};

void set_shard_state(const ShardEvidence& evidence, bool is_awaited, ShardStatus& status) {
  const bool has_work = status.counts.has_work_left() || is_awaited;
  if (evidence.job) {
    status.job = evidence.job->id();
    if (!evidence.job->node.empty()) status.node = evidence.job->node;
  }
  const bool is_pending = evidence.job != nullptr && evidence.job->is_waiting();
  if (has_work && !is_pending && (evidence.job || evidence.is_at_work)) {
    status.state = "running";
  } else if (has_work && (is_pending || (is_awaited && evidence.may_be_queued))) {
    status.state = "queued";
    if (is_pending && evidence.job->reason != "None") status.note = evidence.job->reason;
  } else if (!status.counts.has_work_left()) {
    status.state = "finished";
  } else if (!evidence.latest) {
    status.state = "not_run";
    if (status.note.empty()) status.note = "never reported";
  } else {
    status.state = "incomplete";
    const Json& end = evidence.latest->end;
    if (status.note.empty()) status.note = end.is_null() ? Json("killed") : end["message"];
  }
}

}  // namespace

SubmittedRun::SubmittedRun(RunFolder folder)
    : folder_(std::move(folder)), cases_(load_plan(folder_)) {
  reload();
}

bool SubmittedRun::reload() {
  std::map<Path, std::uint64_t> sizes = measure_journals(folder_);
  if (record_ && sizes == journal_sizes_) return false;
  journal_sizes_ = std::move(sizes);
  record_.reset();  // a record may be large
  record_ = std::make_unique<RunRecord>(folder_, cases_);
  const auto earlier = std::exchange(history_, std::make_unique<Submissions>(*record_));
  // What Slurm said cannot cover jobs that were submitted since.
  if (earlier && !history_->submissions.empty() &&
      (earlier->submissions.size() != history_->submissions.size() ||
       earlier->submissions.back().is_under_way)) {
    jobs_.reset();
  }
  assess();
  return true;
}

void SubmittedRun::ask_slurm() {
  // The queue comes first: a task that has left it has written all that it will.
  for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    try {
      jobs_ = jobs_of_run(folder_.manifest, list_queue(history_->users, history_->cluster));
    } catch (const MachineFailure&) {
      // Only a command from --dry-run, typed by hand, could have queued a job.
      if (!history_->submissions.empty()) throw;
      jobs_.emplace();
    }
    if (!reload()) assess();
    if (jobs_) return;
  }
}

void SubmittedRun::disregard_ending_jobs(std::optional<unsigned> own_shard) {
  if (!jobs_) return;
  std::erase_if(*jobs_, [&](const RunJob& job) {
    return job.entry.is_ending() ||
           (own_shard && job.shard == own_shard && !job.entry.is_waiting());
  });
  assess();
}

void SubmittedRun::assume_empty_queue() {
  jobs_.emplace();
  assess();
}

void SubmittedRun::await_late_journals() {
  if (!is_on_nfs(folder_.path)) return;
  const auto is_late = [&](const ShardStatus& status) { return history_->awaits(status.shard); };
  for (const Stopwatch waited; waited.seconds() < nfs_cache_seconds && stop_signal() == 0 &&
                               !is_live() && std::ranges::any_of(shards_, is_late);) {
    std::this_thread::sleep_for(std::chrono::seconds(5));
    reload();
  }
}

bool SubmittedRun::is_live() const { return std::ranges::any_of(shards_, &ShardStatus::is_live); }

void SubmittedRun::assess() {
  const Manifest& manifest = folder_.manifest;
  std::vector<ShardEvidence> evidence(manifest.shards);
  for (const Attempt& attempt : record_->attempts()) {
    const std::optional<unsigned> shard = attempt.shard();
    if (!shard) continue;
    evidence[*shard].latest = &attempt;
    // A journal on a lost node looks alive for two minutes, and Slurm knows better.
    const bool slurm_knows = jobs_ && !submission_of(attempt).empty();
    evidence[*shard].is_at_work |= slurm_knows ? attempt.is_running_here() : attempt.is_running();
  }
  if (jobs_) {
    for (const RunJob& job : *jobs_) {
      if (job.shard) evidence[*job.shard].job = &job.entry;
    }
  }
  const std::vector<Counts> counts = record_->counts_by_shard();
  shards_.clear();
  for (unsigned shard = 0; shard < manifest.shards; ++shard) {
    if (counts[shard].total() == 0 && counts[shard].searches == 0) continue;
    const ShardSubmission& past = history_->shards[shard];
    ShardEvidence& known = evidence[shard];
    known.may_be_queued =
        !jobs_ || (past.submission && history_->submissions[*past.submission].is_under_way);
    ShardStatus status{shard, "", past.job, "", counts[shard], past.note};
    status.was_cut_off =
        known.latest != nullptr && known.latest->end.is_null() && !known.is_at_work;
    if (known.latest) status.node = known.latest->header["host"];
    if (!manifest.nodes.empty()) status.node = manifest.nodes[shard];
    set_shard_state(known, history_->awaits(shard), status);
    shards_.push_back(std::move(status));
  }
  record_->set_scheduler_state({}, {});
  const std::string state = overall_state();
  record_->set_scheduler_state(state, is_live() || state == "pending" ? "" : missing_shards());
}

std::string SubmittedRun::overall_state() const {
  const auto count = [&](std::string_view state) -> std::size_t {
    return std::ranges::count(shards_, state, &ShardStatus::state);
  };
  if (count("running") > 0) return "running";
  if (count("queued") > 0) return "queued";
  if (count("finished") == shards_.size()) return "finished";
  const std::vector<Submission>& submissions = history_->submissions;
  if (!submissions.empty() && submissions.back().is_cancelled) return "cancelled";
  const std::string recorded = record_->state();
  if (recorded == "running") return "killed";
  const bool was_queued = std::ranges::any_of(submissions, &Submission::has_jobs);
  return recorded == "pending" && was_queued ? "incomplete" : recorded;
}

std::string SubmittedRun::missing_shards() const {
  std::vector<unsigned> numbers;
  std::vector<std::string> nodes;
  for (const ShardStatus& status : shards_) {
    if (status.state != "not_run") continue;
    numbers.push_back(status.shard);
    nodes.push_back(status.node);
  }
  if (numbers.empty()) return "";
  const char* const plural = numbers.size() > 1 ? "s" : "";
  return folder_.manifest.nodes.empty()
             ? fmt::format("shard{} {} never reported", plural, format_ranges(numbers))
             : fmt::format("node{} {} never reported", plural, fmt::join(nodes, ","));
}

// No lock orders the writers. Instead each looks again after its renames, and writes again if an
// attempt has ended meanwhile. So whoever renames last has seen every end.
void SubmittedRun::merge() {
  for (bool is_current = false; !is_current;) {
    const std::size_t ended = count_ended(*record_);
    write_best_jobs(*record_);
    record_->write_derived_files();
    is_current = !reload() || count_ended(*record_) == ended;
  }
}

void SubmittedRun::merge_if_stale() {
  const Path summary = folder_.path / "run.json";
  std::error_code ignored;
  if (std::filesystem::exists(folder_.path / "results.jsonl", ignored) &&
      std::filesystem::exists(summary, ignored) &&
      trim(InputFile(summary).read_all()) == to_text(record_->summary(), 2)) {
    return;
  }
  merge();
}

}  // namespace gridrun
