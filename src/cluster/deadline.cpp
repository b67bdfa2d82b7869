#include "cluster/deadline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t longest_deadline_seconds = std::uint64_t{365} * 86400;

void cancel_overdue_tasks(SubmittedRun& run, const std::vector<RunJob>& jobs,
                          const std::string& overdue_submission) {
  const Submissions& history = run.history();
  std::set<std::string> tasks;
  std::vector<Json> events;
  for (const RunJob& job : jobs) {
    if (!job.shard || job.entry.state != "PENDING") continue;
    const ShardSubmission& shard = history.shards[*job.shard];
    if (!shard.submission || shard.has_started) continue;
    const Submission& submission = history.submissions[*shard.submission];
    if (submission.id != overdue_submission &&
        (!submission.deadline || std::time(nullptr) <= *submission.deadline)) {
      continue;
    }
    tasks.insert(job.entry.id());
    events.push_back(task_over_event(submission.id, *job.shard,
                                     "not started by the deadline: " + job.entry.reason));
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
  const std::vector<Submission>& submissions = run.history().submissions;
  if (run.is_live() || submissions.empty() || !submissions.back().deadline) return;
  std::set<std::string> needless;
  for (const RunJob& job : jobs) {
    if (job.is_deadline_job && job.entry.state == "PENDING") needless.insert(job.entry.job);
  }
  cancel_jobs(needless, run.history().cluster);
}

}  // namespace gridrun
