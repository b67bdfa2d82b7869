#include "record/run_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "record/lacking_results.hpp"

namespace gridrun {
namespace {

int precedence(Status status) {
  if (status == Status::not_run) return 0;
  return status == Status::failed ? 2 : 1;
}

}  // namespace

void Counts::add(Status status) {
  ++*std::array{&passed, &unverified, &failed, &not_run}.at(static_cast<std::size_t>(status));
}

Json Counts::json() const {
  return {{"total", total()},
          {"passed", passed},
          {"unverified", unverified},
          {"failed", failed},
          {"not_run", not_run}};
}

RunRecord::RunRecord(RunFolder folder)
    : folder_(std::move(folder)), slots_(folder_.manifest.shards, 1) {
  const std::vector<Path> files = folder_.journal_files();
  std::vector<JournalContent> journals(files.size());
  parallel_for(files.size(), [&](std::uint64_t i, unsigned) {
    journals[i] = parse_journal(InputFile(files[i]).read_all(), files[i]);
  });
  for (JournalContent& journal : journals) {
    update(journal.attempt);
    for (Result& result : journal.results) add(std::move(result));
  }
}

void RunRecord::update(const Attempt& attempt) {
  if (const std::optional<unsigned> shard = attempt.shard()) {
    if (*shard >= slots_.size()) refuse_damaged(attempt.file, "the run has no such shard");
    for (const Json& device : attempt.devices) {
      slots_[*shard] = std::max<unsigned>(slots_[*shard], device.at("slots"));
    }
  }
  if (!attempts_.empty() && attempts_.back().file == attempt.file) attempts_.pop_back();
  attempts_.push_back(attempt);
}

void RunRecord::add(Result result) {
  const auto& [index, shard, slot] = result.key;
  if (index >= folder_.manifest.cases || shard >= slots_.size() ||
      !folder_.manifest.shard_has(shard, index)) {
    refuse_damaged(folder_.journal_folder(),
                   fmt::format("shard {} has no case number {}", shard, index));
  }
  slots_[shard] = std::max(slots_[shard], slot + 1);
  const Result* const held = find(result.key);
  // A rerun that could not run leaves the earlier verdict standing.
  if (held && result.status == Status::not_run && held->status != Status::not_run) return;
  if (held != nullptr && held->status != Status::not_run &&
      std::pair(held->round, precedence(held->status)) >
          std::pair(result.round, precedence(result.status))) {
    return;
  }
  const ResultKey key = result.key;
  results_.insert_or_assign(key, std::move(result));
}

const Result* RunRecord::find(const ResultKey& key) const {
  const auto found = results_.find(key);
  return found == results_.end() ? nullptr : &found->second;
}

void RunRecord::for_each_key(const std::function<void(const ResultKey&)>& visit) const {
  const Manifest& manifest = folder_.manifest;
  for (std::size_t index = 0; index < manifest.cases; ++index) {
    const bool split = !manifest.shard_of_case.empty();
    const unsigned first = split ? manifest.shard_of_case[index] : 0;
    for (unsigned shard = first; shard < (split ? first + 1 : manifest.shards); ++shard) {
      for (unsigned slot = 0; slot < slots_[shard]; ++slot) visit({index, shard, slot});
    }
  }
}

void RunRecord::for_each_result(const std::function<void(const Result&)>& visit,
                                std::size_t most_lacking) const {
  LackingResults lacking(folder_, attempts_, std::cref(visit));
  for_each_key([&](const ResultKey& key) {
    if (const Result* const result = find(key)) {
      lacking.flush();
      visit(*result);
    } else if (most_lacking > 0) {
      --most_lacking;
      lacking.add(key);
    }
  });
  lacking.flush();
}

std::vector<Counts> RunRecord::counts_by_shard() const {
  std::vector<Counts> counts(folder_.manifest.shards);
  for_each_key([&](const ResultKey& key) {
    const Result* const result = find(key);
    counts[key.shard].add(result ? result->status : Status::not_run);
  });
  return counts;
}

Counts RunRecord::counts() const {
  Counts all;
  for (const Counts& shard : counts_by_shard()) {
    all = {all.passed + shard.passed, all.unverified + shard.unverified, all.failed + shard.failed,
           all.not_run + shard.not_run};
  }
  return all;
}

void RunRecord::overrule(std::string state, std::string message) {
  known_state_ = std::move(state);
  known_message_ = std::move(message);
}

std::string RunRecord::state() const {
  if (!known_state_.empty()) return known_state_;
  const std::vector<Counts> counts = counts_by_shard();
  std::map<unsigned, const Attempt*> latest;
  for (const Attempt& attempt : attempts_) {
    const std::optional<unsigned> shard = attempt.shard();
    if (!shard) continue;
    // A shard whose node was lost, and which another attempt has finished, keeps nobody waiting.
    if (counts[*shard].not_run > 0
            ? attempt.is_running()
            : !folder_.manifest.is_submitted() && attempt.is_running_here()) {
      return "running";
    }
    latest[*shard] = &attempt;
  }
  if (std::ranges::all_of(counts, [](const Counts& shard) { return shard.not_run == 0; })) {
    return "finished";
  }
  if (latest.empty()) return "pending";
  std::string state = "incomplete";
  for (const auto& [shard, attempt] : latest) {
    if (counts[shard].not_run == 0) continue;
    state = attempt->end.is_null() ? "killed" : attempt->end["state"].get<std::string>();
    if (state != "stopped") break;
  }
  return state == "finished" ? "incomplete" : state;
}

void RunRecord::write_derived_files() const {
  OutputFile results(folder_.path / "results.jsonl");
  std::string block;
  for_each_result([&](const Result& result) {
    block.append(result.line).push_back('\n');
    if (block.size() > (1 << 20)) results.write(std::exchange(block, {}));
  });
  results.write(block);
  results.commit();
  write_summary();
}

void RunRecord::write_summary() const {
  replace_file(folder_.path / "run.json", to_text(summary(), 2) + "\n");
}

Json blank_result(const Plan& plan, const ResultKey& key, unsigned round) {
  Json result = Json::object();
  result.get_ref<Json::object_t&>().reserve(32);  // growing would copy every value
  result["case"] = plan.id(key.index);
  result["job"] = plan.job(key.index).name;
  result["sweep"] = plan.sweep_values(key.index);
  result["index"] = key.index;
  result["shard"] = key.shard;
  result["slot"] = key.slot;
  result["round"] = round;
  result["status"] = name_of(Status::not_run);
  for (const char* const unknown :
       {"reason", "message", "exact", "device", "host", "launch", "verify", "kernel_ms"}) {
    result[unknown] = nullptr;
  }
  result["inputs"] = Json::object();
  result["outputs"] = Json::object();
  return result;
}

std::string repeat_command(const Path& folder, const Json& result) {
  std::string command =
      fmt::format("gridrun reproduce {} --only {}", shell_quoted(folder.native()),
                  shell_quoted(pattern_for(result.at("case").get<std::string>())));
  if (const unsigned slot = result.value("slot", 0U); slot > 0) {
    command += fmt::format(" --device gpu:{}", slot);
  }
  return command;
}

}  // namespace gridrun
