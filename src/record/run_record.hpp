// A run's results, state and verdict, as its journals give them.
#pragma once

#include <functional>
#include <map>

#include "health/health.hpp"
#include "record/journal_lines.hpp"
#include "record/run_verdict.hpp"

namespace gridrun {

struct Counts {
  std::size_t passed = 0;
  std::size_t unverified = 0;
  std::size_t failed = 0;
  std::size_t not_run = 0;
  std::size_t skipped = 0;
  // A search counts once for each device. One that is open may try more points.
  std::size_t searches = 0;
  std::size_t open_searches = 0;

  [[nodiscard]] std::size_t total() const {
    return passed + unverified + failed + not_run + skipped;
  }
  [[nodiscard]] bool has_work_left() const { return not_run > 0 || open_searches > 0; }
  void add(Status status);
  void add(const Counts& other);
  [[nodiscard]] Json json() const;
};

// One search on one device.
struct SearchKey {
  std::size_t search = 0;  // its place in CaseList::searches()
  unsigned shard = 0;
  unsigned slot = 0;

  friend std::strong_ordering operator<=>(const SearchKey&, const SearchKey&) = default;
};

// For its shard's journal, once a search has tried its last point and timed its leaders.
Json search_end_event(const SearchKey& key, std::size_t cases);

// All of a run's journals, merged.
class RunRecord {
 public:
  // Throws BadInput for a journal that is damaged, or another run's.
  RunRecord(RunFolder folder, std::shared_ptr<const CaseList> cases);

  [[nodiscard]] const RunFolder& folder() const { return folder_; }
  [[nodiscard]] const CaseList& cases() const { return *cases_; }
  // Oldest first.
  [[nodiscard]] const std::vector<Attempt>& attempts() const { return attempts_; }

  // For the process that writes a journal, to keep up without reading it back.
  void update(const Attempt& attempt);
  // A result of the last attempt. A later round wins. Within a round a failure wins, and anything
  // wins over `not_run`.
  void add(const JournalEntry& result);

  // Null if the run has none.
  [[nodiscard]] const ResultHeading* find(const ResultKey& key) const;
  // For a key that find() finds. Threads may call it at once.
  [[nodiscard]] ResultLine read(const ResultKey& key) const;
  // For any key of the run: one that it lacks comes as `not_run`.
  [[nodiscard]] CaseResult result(const ResultKey& key) const;
  // How many GPUs a shard runs each case on: 1, unless `device: all` found more.
  [[nodiscard]] unsigned slots(unsigned shard) const { return slots_.at(shard); }

  // Every search that the run should have, in plan order.
  [[nodiscard]] std::vector<SearchKey> searches() const;
  // The points that it has tried, by index.
  [[nodiscard]] std::vector<ResultKey> points_of(const SearchKey& search) const;
  [[nodiscard]] bool has_ended(const SearchKey& search) const;

  // Every result that the run should have, in plan order. Those that it lacks come as `not_run`,
  // up to `most_lacking` of them.
  void for_each_result(const std::function<void(const ResultLine&)>& visit,
                       std::size_t most_lacking = SIZE_MAX) const;
  // The same for those that are `wanted`, decoded on all cores.
  void for_each_decoded(const std::function<void(const CaseResult&)>& visit,
                        const std::function<bool(const ResultLine&)>& wanted = {},
                        std::size_t most_lacking = SIZE_MAX) const;
  [[nodiscard]] std::vector<Counts> counts_by_shard() const;
  [[nodiscard]] Counts counts() const;

  // finished     every case has a verdict, and every search has ended
  // running      an attempt is at work
  // pending      frozen, and never started
  // killed       its last attempt vanished
  // interrupted, stopped (by --fail-fast), error: as its last attempt ended
  // incomplete   its attempts ended well, but left cases that they could not run
  [[nodiscard]] std::string state() const;
  [[nodiscard]] RunVerdict verdict() const;
  // Of every node that the run checks. Any other run lists only those whose GPUs were damaged in
  // it.
  [[nodiscard]] const std::vector<NodeHealth>& health() const;
  // For what a scheduler knows and the journals cannot, such as "queued". Empty texts undo it.
  void set_scheduler_state(std::string state, std::string message);

  // The content of run.json.
  [[nodiscard]] Json summary() const;
  // Replaces results.jsonl, then run.json.
  void write_derived_files() const;
  void write_summary() const;

 private:
  struct Held : ResultHeading {
    LinePlace place;
    std::uint32_t attempt = 0;
  };

  [[nodiscard]] std::vector<NodeHealth> judge_nodes() const;
  void require_own(const Attempt& attempt) const;
  void for_each_place(std::size_t unit,
                      const std::function<void(unsigned shard, unsigned slot)>& visit) const;
  void for_each_key(const std::function<void(const ResultKey&)>& visit) const;

  RunFolder folder_;
  std::shared_ptr<const CaseList> cases_;
  std::vector<Attempt> attempts_;
  std::map<ResultKey, Held> results_;
  std::map<SearchKey, std::size_t> ended_searches_;  // with their numbers of cases
  std::unique_ptr<JournalLines> lines_ = std::make_unique<JournalLines>();
  std::vector<unsigned> slots_;     // by shard
  std::vector<bool> has_reported_;  // likewise
  std::string known_state_;
  std::string known_message_;
  mutable std::optional<std::vector<NodeHealth>> health_;  // until the record changes
};

}  // namespace gridrun
