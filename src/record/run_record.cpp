#include "record/run_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/invariant.hpp"
#include "base/parallel.hpp"
#include "record/lacking_results.hpp"

namespace gridrun {
namespace {

int precedence(Status status) {
  if (status == Status::not_run) return 0;
  return status == Status::failed ? 2 : 1;
}

// Whether its command is one that makes a run, as opposed to working on one.
bool made_a_run(const Attempt& attempt) {
  const Json command = attempt.header.value("command", Json());
  return command.is_array() && command.size() > 1 &&
         (command[1] == "run" || command[1] == "reproduce");
}

}  // namespace

void Counts::add(Status status) {
  ++*std::array{&passed, &unverified, &failed, &not_run, &skipped}.at(
      static_cast<std::size_t>(status));
}

void Counts::add(const Counts& other) {
  passed += other.passed;
  unverified += other.unverified;
  failed += other.failed;
  not_run += other.not_run;
  skipped += other.skipped;
  searches += other.searches;
  open_searches += other.open_searches;
}

Json Counts::json() const {
  Json json = {{"total", total()},
               {"passed", passed},
               {"unverified", unverified},
               {"failed", failed},
               {"not_run", not_run}};
  if (searches > 0) json["skipped"] = skipped;
  return json;
}

Json search_end_event(const SearchKey& key, std::size_t cases) {
  return {{"kind", "search_end"}, {"search", key.search}, {"slot", key.slot}, {"cases", cases}};
}

RunRecord::RunRecord(RunFolder folder, std::shared_ptr<const CaseList> cases)
    : folder_(std::move(folder)),
      cases_(std::move(cases)),
      slots_(folder_.manifest.shards, 1),
      has_reported_(folder_.manifest.shards) {
  GRIDRUN_INVARIANT(cases_->size() == folder_.manifest.cases);
  const std::vector<Path> files = folder_.journal_files();
  std::vector<JournalContent> journals(files.size());
  parallel_for(files.size(),
               [&](std::uint64_t i, unsigned) { journals[i] = read_journal(files[i], *cases_); });
  for (JournalContent& journal : journals) {
    require_own(journal.attempt);
    update(journal.attempt);
    for (const JournalEntry& result : std::exchange(journal.results, {})) add(result);
  }
}

void RunRecord::require_own(const Attempt& attempt) const {
  const Manifest& manifest = folder_.manifest;
  if (!attempt.header.is_object()) return;
  const Json run = attempt.header.value("run", Json());
  // 0.1.0's journals do not name their run. But a run is made once, by the command that it records.
  const auto is_own_unnamed = [&] {
    return !made_a_run(attempt) ||
           (manifest.id.empty() && attempt.header["command"] == manifest.command &&
            std::ranges::none_of(attempts_, [](const Attempt& earlier) {
              return earlier.header.is_object() && made_a_run(earlier);
            }));
  };
  if (run.is_null() ? is_own_unnamed() : run == manifest.id) return;
  throw_damaged(attempt.file, "the folder holds a journal of another run; move that one out");
}

void RunRecord::update(const Attempt& attempt) {
  health_.reset();
  if (const std::optional<unsigned> shard = attempt.shard()) {
    if (*shard >= slots_.size()) throw_damaged(attempt.file, "the run has no such shard");
    has_reported_[*shard] = true;
    for (const Json& device : attempt.devices) {
      slots_[*shard] = std::max<unsigned>(slots_[*shard], device.at("slots"));
    }
    for (const Json& event : attempt.events) {
      if (event.value("kind", Json()) != "search_end") continue;
      ended_searches_[{event.at("search"), *shard, event.at("slot")}] = event.at("cases");
    }
  }
  if (!attempts_.empty() && attempts_.back().file == attempt.file) attempts_.pop_back();
  attempts_.push_back(attempt);
}

void RunRecord::add(const JournalEntry& result) {
  health_.reset();
  const auto& [index, shard, slot] = result.key;
  if (!cases_->has(index) || shard >= slots_.size() ||
      !folder_.manifest.shard_has(shard, cases_->unit_of(index))) {
    throw_damaged(folder_.journal_folder(),
                  fmt::format("shard {} has no case number {}", shard, index));
  }
  slots_[shard] = std::max(slots_[shard], slot + 1);
  const ResultHeading* const held = find(result.key);
  // A rerun that could not run leaves a failure standing. A pass is rerun only because its files
  // are gone, so it does not stand.
  if (held && result.status == Status::not_run && held->status != Status::not_run &&
      (held->status == Status::failed || result.round <= held->round)) {
    return;
  }
  if (held && held->status == Status::not_run && result.status != Status::failed &&
      result.round < held->round) {
    return;
  }
  if (held != nullptr && held->status != Status::not_run &&
      std::pair(held->round, precedence(held->status)) >
          std::pair(result.round, precedence(result.status))) {
    return;
  }
  results_.insert_or_assign(
      result.key, Held{result, result.place, static_cast<std::uint32_t>(attempts_.size() - 1)});
}

const ResultHeading* RunRecord::find(const ResultKey& key) const {
  const auto found = results_.find(key);
  return found == results_.end() ? nullptr : &found->second;
}

ResultLine RunRecord::read(const ResultKey& key) const {
  const Held& held = results_.at(key);
  return {held, lines_->read(attempts_[held.attempt].file, held.place)};
}

CaseResult RunRecord::result(const ResultKey& key) const {
  if (find(key)) return read(key).decode();
  CaseResult lacking = lacking_result(folder_.manifest, key.shard, has_reported_[key.shard]);
  lacking.name = cases_->name(key.index);
  lacking.key = key;
  return lacking;
}

void RunRecord::for_each_place(std::size_t unit,
                               const std::function<void(unsigned, unsigned)>& visit) const {
  const Manifest& manifest = folder_.manifest;
  const bool split = !manifest.shard_of_case.empty();
  const unsigned first = split ? manifest.shard_of_case[unit] : 0;
  for (unsigned shard = first; shard < (split ? first + 1 : manifest.shards); ++shard) {
    for (unsigned slot = 0; slot < slots_[shard]; ++slot) visit(shard, slot);
  }
}

void RunRecord::for_each_key(const std::function<void(const ResultKey&)>& visit) const {
  for (std::size_t index = 0; index < cases_->size(); ++index) {
    for_each_place(index, [&](unsigned shard, unsigned slot) { visit({index, shard, slot}); });
  }
  for (auto point = results_.lower_bound({cases_->size()}); point != results_.end(); ++point) {
    visit(point->first);
  }
}

std::vector<SearchKey> RunRecord::searches() const {
  std::vector<SearchKey> keys;
  for (std::size_t search = 0; search < cases_->searches().size(); ++search) {
    for_each_place(cases_->size() + search,
                   [&](unsigned shard, unsigned slot) { keys.push_back({search, shard, slot}); });
  }
  return keys;
}

std::vector<ResultKey> RunRecord::points_of(const SearchKey& search) const {
  const SearchRange& range = cases_->searches()[search.search];
  const auto end = results_.lower_bound({range.first + range.points});
  std::vector<ResultKey> keys;
  for (auto point = results_.lower_bound({range.first}); point != end; ++point) {
    const ResultKey& key = point->first;
    if (key.shard == search.shard && key.slot == search.slot) keys.push_back(key);
  }
  return keys;
}

// One that has lost a result, with a damaged line of its journal, is open again.
bool RunRecord::has_ended(const SearchKey& search) const {
  const auto end = ended_searches_.find(search);
  return end != ended_searches_.end() && end->second <= points_of(search).size();
}

void RunRecord::for_each_result(const std::function<void(const ResultLine&)>& visit,
                                std::size_t most_lacking) const {
  LackingResults lacking(folder_.manifest, *cases_, has_reported_, std::cref(visit));
  for_each_key([&](const ResultKey& key) {
    if (find(key)) {
      lacking.flush();
      visit(read(key));
    } else if (most_lacking > 0) {
      --most_lacking;
      lacking.add(key);
    }
  });
  lacking.flush();
}

void RunRecord::for_each_decoded(const std::function<void(const CaseResult&)>& visit,
                                 const std::function<bool(const ResultLine&)>& wanted,
                                 std::size_t most_lacking) const {
  constexpr std::size_t task_lines = 64;
  constexpr std::size_t batch_lines = 64 * task_lines;
  std::vector<ResultLine> lines;
  std::vector<CaseResult> results;
  const auto flush = [&] {
    results.resize(lines.size());
    parallel_for(ceil_div(lines.size(), task_lines), [&](std::uint64_t task, unsigned) {
      const std::size_t end = std::min(lines.size(), (task + 1) * task_lines);
      for (std::size_t i = task * task_lines; i < end; ++i) results[i] = lines[i].decode();
    });
    for (const CaseResult& result : results) visit(result);
    lines.clear();
  };
  for_each_result(
      [&](const ResultLine& line) {
        if (!wanted || wanted(line)) lines.push_back(line);
        if (lines.size() == batch_lines) flush();
      },
      most_lacking);
  flush();
}

std::vector<Counts> RunRecord::counts_by_shard() const {
  std::vector<Counts> counts(folder_.manifest.shards);
  for_each_key([&](const ResultKey& key) {
    const ResultHeading* const result = find(key);
    counts[key.shard].add(result ? result->status : Status::not_run);
  });
  for (const SearchKey& search : searches()) {
    ++counts[search.shard].searches;
    counts[search.shard].open_searches += has_ended(search) ? 0 : 1;
  }
  return counts;
}

Counts RunRecord::counts() const {
  Counts all;
  for (const Counts& shard : counts_by_shard()) all.add(shard);
  return all;
}

void RunRecord::set_scheduler_state(std::string state, std::string message) {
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
    if (counts[*shard].has_work_left()
            ? attempt.is_running()
            : !folder_.manifest.is_submitted() && attempt.is_running_here()) {
      return "running";
    }
    latest[*shard] = &attempt;
  }
  if (std::ranges::none_of(counts, &Counts::has_work_left)) {
    return "finished";
  }
  if (latest.empty()) return "pending";
  std::string state = "incomplete";
  for (const auto& [shard, attempt] : latest) {
    if (!counts[shard].has_work_left()) continue;
    state = attempt->end.is_null() ? "killed" : attempt->end["state"].get<std::string>();
    if (state != "stopped") break;
  }
  return state == "finished" ? "incomplete" : state;
}

RunVerdict RunRecord::verdict() const {
  const Counts totals = counts();
  if (totals.failed > 0 ||
      (folder_.manifest.checks_nodes() && worst_of(health()) == HealthVerdict::failed)) {
    return RunVerdict::failed;
  }
  if (!totals.has_work_left())
    return totals.passed > 0 ? RunVerdict::passed : RunVerdict::unverified;
  return state() == "running" ? RunVerdict::running : RunVerdict::incomplete;
}

void RunRecord::write_derived_files() const {
  OutputFile results(folder_.path / "results.jsonl");
  std::string block;
  for_each_result([&](const ResultLine& result) {
    block.append(result.text).push_back('\n');
    if (block.size() > (1 << 20)) results.write(std::exchange(block, {}));
  });
  results.write(block);
  results.commit();
  write_summary();
}

void RunRecord::write_summary() const {
  replace_file(folder_.path / "run.json", to_text(summary(), 2) + "\n");
}

}  // namespace gridrun
