#include "cluster/submissions.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace gridrun {
namespace {

SbatchOptions recorded_options(const Json& holder) {
  return SbatchOptions::parse(holder.at("options").get<std::vector<std::string>>());
}

ShardSubmission& shard_in(Submissions& history, unsigned shard, const Attempt& attempt) {
  if (shard >= history.shards.size()) throw_damaged(attempt.file, "the run has no such shard");
  return history.shards[shard];
}

void read_job(const Attempt& attempt, const Json& event, Submissions& history) {
  const std::string job = event.at("job");
  const Json& first = event.at("first_shard");
  for (const unsigned shard : event.at("shards")) {
    shard_in(history, shard, attempt).job =
        first.is_null() ? job : fmt::format("{}_{}", job, shard - first.get<unsigned>());
  }
  history.submissions.back().has_jobs = true;
  history.options = recorded_options(attempt.events.front());
  history.cluster = event.at("cluster");
}

void read_submission(const Attempt& attempt, Submissions& history) {
  const Json& start = attempt.events.front();
  const std::size_t number = history.submissions.size();
  history.submissions.push_back({start.at("id"), start.at("shards"), attempt.is_running()});
  if (start.at("user") == getuid() && !start.at("deadline").is_null()) {
    history.submissions.back().deadline = start["deadline"].get<std::time_t>();
  }
  history.users.insert(start.at("user").get<unsigned>());
  for (const unsigned shard : start.at("shards")) shard_in(history, shard, attempt) = {number};
  for (const Json& event : attempt.events) {
    if (event.at("kind") == "accepted") read_job(attempt, event, history);
    if (event.at("kind") == "no_merge_job") history.submissions.back().lacks_merge_job = true;
    if (event.at("kind") != "refused") continue;
    for (const unsigned shard : event.at("shards")) {
      shard_in(history, shard, attempt) = {
          .submission = number, .is_over = true, .note = event.at("why")};
    }
  }
}

void read_task_news(const Attempt& attempt, Submissions& history) {
  const auto note_task = [&](unsigned number, const std::string& id, bool is_over,
                             const std::string& why) {
    ShardSubmission& shard = shard_in(history, number, attempt);
    if (!shard.submission || history.submissions[*shard.submission].id != id) return;
    shard.has_started |= attempt.shard().has_value();
    shard.is_over |= is_over;
    if (is_over && !why.empty()) shard.note = why;
  };
  if (const std::optional<unsigned> shard = attempt.shard()) {
    // An interrupted task may be requeued. If it is not, it says so in an event.
    const bool is_over = !attempt.end.is_null() && attempt.end["state"] != "interrupted";
    note_task(*shard, submission_of(attempt), is_over, is_over ? attempt.end["message"] : Json(""));
  }
  for (const Json& event : attempt.events) {
    const std::string kind = event.value("kind", "");
    if (kind == "task_over") {
      note_task(event.at("shard"), event.at("submission"), true, event.at("why"));
    }
    if (kind != "cancel") continue;
    const std::vector<std::string> ids = event.at("submissions");
    for (Submission& submission : history.submissions) {
      submission.is_cancelled |= std::ranges::count(ids, submission.id) > 0;
    }
  }
}

}  // namespace

Json ClusterRequest::json() const {
  return {{"run_id", run_id},
          {"cpus", needs.cpus},
          {"memory_mib", needs.memory_mib},
          {"options", options.arguments()},
          {"deadline_seconds", deadline_seconds}};
}

ClusterRequest ClusterRequest::of(const Manifest& manifest) {
  const Json& cluster = manifest.cluster;
  const std::string id = cluster.at("run_id");
  // It becomes part of a path.
  if (id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw_damaged("journal/manifest.json", "its run_id is not hexadecimal");
  }
  return {id,
          {cluster.at("cpus"), cluster.at("memory_mib")},
          recorded_options(cluster),
          cluster.at("deadline_seconds")};
}

Submissions::Submissions(const RunRecord& record)
    : shards(record.folder().manifest.shards),
      users{getuid()},
      options(ClusterRequest::of(record.folder().manifest).options),
      cluster(options.value("clusters")) {
  // Two passes, since the clocks that order the journals are those of different hosts.
  for (const Attempt& attempt : record.attempts()) {
    if (!attempt.events.empty() && attempt.events.front().value("kind", "") == "submission") {
      read_submission(attempt, *this);
    }
  }
  for (const Attempt& attempt : record.attempts()) read_task_news(attempt, *this);
}

bool Submissions::awaits(unsigned shard) const {
  const ShardSubmission& past = shards.at(shard);
  return past.submission && !past.is_over && !submissions[*past.submission].is_cancelled;
}

bool Submissions::is_cancelled(std::string_view submission) const {
  const auto found = std::ranges::find(submissions, submission, &Submission::id);
  return found != submissions.end() && found->is_cancelled;
}

std::string submission_of(const Attempt& attempt) {
  const std::vector<std::string> command = attempt.header.value("command", Json::array());
  const auto option = std::ranges::find(command, "--submission");
  return command.end() - option > 1 ? option[1] : "";
}

Json submission_event(const std::string& id, const std::vector<unsigned>& shards,
                      const SbatchOptions& options, unsigned deadline_seconds) {
  return {{"kind", "submission"},
          {"id", id},
          {"user", getuid()},
          {"deadline", deadline_seconds > 0 ? Json(std::time(nullptr) + deadline_seconds) : Json()},
          {"shards", shards},
          {"options", options.arguments()}};
}

Json accepted_event(const std::string& job, const std::string& cluster,
                    const std::vector<unsigned>& shards, std::optional<unsigned> first_shard) {
  return {{"kind", "accepted"},
          {"job", job},
          {"cluster", cluster},
          {"shards", shards},
          {"first_shard", first_shard ? Json(*first_shard) : Json()}};
}

Json refused_event(const std::vector<unsigned>& shards, const std::string& why) {
  return {{"kind", "refused"}, {"shards", shards}, {"why", why}};
}

Json no_merge_job_event() { return {{"kind", "no_merge_job"}}; }

Json task_over_event(const std::string& submission, unsigned shard, const std::string& why) {
  return {{"kind", "task_over"}, {"submission", submission}, {"shard", shard}, {"why", why}};
}

Json cancel_event(const std::vector<Submission>& submissions) {
  Json ids = Json::array();
  for (const Submission& submission : submissions) ids.push_back(submission.id);
  return {{"kind", "cancel"}, {"submissions", ids}};
}

void record_events(const RunFolder& run, std::span<const Json> events) {
  Journal journal(run, std::nullopt);
  for (const Json& event : events) journal.add_event(event);
  journal.end("finished");
}

}  // namespace gridrun
