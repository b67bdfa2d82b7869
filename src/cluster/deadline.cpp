#include "cluster/deadline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t longest_deadline_seconds = std::uint64_t{365} * 86400;

bool has_lost_its_node(const SubmittedRun& run, unsigned shard) {
  const auto status = std::ranges::find(run.shards(), shard, &ShardStatus::shard);
  return !run.record().folder().manifest.nodes.empty() && status != run.shards().end() &&
         status->was_cut_off;
}

void cancel_overdue_tasks(SubmittedRun& run, const std::vector<RunJob>& jobs,
                          const std::string& overdue_submission) {
  const Submissions& history = run.history();
  std::set<std::string> tasks;
  std::vector<Json> events;
  for (const RunJob& job : jobs) {
    if (!job.shard || !job.entry.is_waiting()) continue;
    const ShardSubmission& shard = history.shards[*job.shard];
    if (!shard.submission) continue;
    const Submission& submission = history.submissions[*shard.submission];
    const bool is_late = submission.id == overdue_submission ||
                         (submission.deadline && std::time(nullptr) > *submission.deadline);
    // A task that requeued itself goes on. One that is held, or whose one node died, never would.
    const bool is_held = job.entry.state != "PENDING" && job.entry.state != "CONFIGURING" &&
                         job.entry.state != "REQUEUED";
    const bool has_lost_node = shard.has_started && has_lost_its_node(run, *job.shard);
    if (!has_lost_node && (!is_late || (shard.has_started && !is_held))) continue;
    tasks.insert(job.entry.id());
    events.push_back(task_over_event(submission.id, *job.shard,
                                     has_lost_node
                                         ? "the node died during the check"
                                         : "not started by the deadline: " + job.entry.reason));
  }
  if (tasks.empty()) return;
  record_events(run.record().folder(), events);
  cancel_jobs(tasks, history.cluster);
  run.ask_slurm();
}

}  // namespace

unsigned parse_deadline(std::string_view text) {
  const std::string_view span = text.starts_with("now+") ? text.substr(4) : text;
  const std::size_t digits = std::min(span.find_first_not_of("0123456789"), span.size());
  const std::uint64_t amount = whole_number(span.substr(0, digits)).value_or(0);
  for (const auto& [unit, length] : {std::pair<std::string_view, unsigned>{"seconds", 1},
                                     {"minutes", 60},
                                     {"hours", 3600},
                                     {"days", 86400}}) {
    if (unit.starts_with(span.substr(digits)) && amount > 0 &&
        amount * length <= longest_deadline_seconds) {
      return amount * length;
    }
  }
  throw BadInput(fmt::format(
      "--deadline needs a time from now, up to a year, such as 90s, 30m or 2h, not '{}'",
      shortened(text, 60)));
}

void enforce_deadlines(SubmittedRun& run, const std::string& overdue_submission) {
  const std::vector<RunJob> jobs = run.jobs().value_or(std::vector<RunJob>());
  cancel_overdue_tasks(run, jobs, overdue_submission);
  if (run.is_live()) return;
  std::set<std::string> needless;
  for (const RunJob& job : jobs) {
    // Where a QOS demands a GPU, the merge job would wait for good.
    const bool cannot_start = !job.shard && job.entry.reason.starts_with("QOSMin");
    if ((job.is_deadline_job || cannot_start) && job.entry.is_waiting())
      needless.insert(job.entry.job);
  }
  cancel_jobs(needless, run.history().cluster);
}

}  // namespace gridrun
