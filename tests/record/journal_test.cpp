#include "record/journal.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/picks.hpp"
#include "support/scratch.hpp"

namespace gridrun::test {
namespace {

// Ids that need escaping in JSON.
class AwkwardCases : public CaseList {
 public:
  [[nodiscard]] std::size_t size() const override { return max_cases; }
  [[nodiscard]] std::string id(std::size_t index) const override {
    return "\"case\":\n\\" + std::to_string(index);
  }
  [[nodiscard]] CaseName name(std::size_t index) const override {
    return {id(index), pick_awkward_text(), {{"status", pick_awkward_text()}, {"round", -1}}};
  }
};

// One entry for each line, in the order that a journal's content lists them.
std::vector<std::string> describe(const JournalContent& content) {
  const Attempt& attempt = content.attempt;
  std::vector<std::string> records;
  if (!attempt.header.is_null()) records.push_back("attempt " + to_text(attempt.header));
  for (const Json& device : attempt.devices) records.push_back("device " + to_text(device));
  for (const Json& event : attempt.events) records.push_back("event " + to_text(event));
  for (const JournalEntry& it : content.results) {
    records.push_back(to_text({it.key.index, it.key.shard, it.key.slot, it.round,
                               name_of(it.status), it.place.offset, it.place.size}));
  }
  if (!attempt.end.is_null()) records.push_back("end " + to_text(attempt.end));
  return records;
}

ResultLine pick_result() {
  const auto pick_count = [] { return static_cast<unsigned>(pick_between(0, 1000)); };
  const ResultKey key{pick_between(0, max_cases - 1), pick_count(), pick_count()};
  CaseResult result{.name = AwkwardCases().name(key.index), .key = key, .round = pick_count()};
  result.ran = pick_bool();
  if (pick_bool()) result.evidence = {{"c", "formula"}};
  if (pick_bool()) result.failure = {Reason::fault, pick_awkward_text()};
  return encode_result(result);
}

// Writes a journal, and returns what it held after each line.
std::vector<JournalContent> write_any_journal(const Path& folder) {
  const RunFolder run{folder};
  make_folders(run.journal_folder());
  Journal journal(run, pick_bool() ? std::optional(3U) : std::nullopt,
                  {{"by", pick_awkward_text()}});
  std::vector<JournalEntry> results;
  std::vector<JournalContent> states = {{}, {journal.attempt()}};
  for (std::uint64_t left = pick_between(0, 8); left > 0; --left) {
    switch (pick_between(0, 5)) {
      case 0: journal.add_device({{"name", pick_awkward_text()}, {"slot", 1}, {"slots", 2}}); break;
      case 1: journal.add_event({{"case", pick_awkward_text()}}); break;
      default: results.push_back(journal.add_result(pick_result()));
    }
    states.push_back({journal.attempt(), results});
  }
  journal.end("interrupted", pick_awkward_text());
  states.push_back({journal.attempt(), results});
  return states;
}

TEST(Journal, CutAnywhereItReadsBackItsWholeLines) {
  EXPECT_TRUE(rc::check([] {
    const Scratch scratch;
    const std::vector<JournalContent> states = write_any_journal(scratch.folder());
    const Path& file = states.back().attempt.file;
    const std::string text = InputFile(file).read_all();
    RC_LOG(text);
    RC_ASSERT(describe(read_journal(file, AwkwardCases())) == describe(states.back()));

    std::string cut = text.substr(0, pick_between(0, text.size()));
    const std::size_t whole_lines = std::ranges::count(cut, '\n');
    if (pick_bool()) cut.resize(text.size(), '\0');  // as after a power cut
    replace_file(file, cut);
    RC_ASSERT(describe(read_journal(file, AwkwardCases())) == describe(states.at(whole_lines)));
  }));
}

TEST(CaseResult, PassesOnlyWithEvidenceForEveryOutputAndNoFailure) {
  CaseResult result{.outputs = {{"c"}, {"d"}}, .evidence = {{"c"}, {"d"}}};
  EXPECT_EQ(result.status(), Status::not_run);
  result.ran = true;
  EXPECT_EQ(result.status(), Status::passed);
  result.evidence = {{"c"}, {"c"}};
  EXPECT_EQ(result.status(), Status::unverified);
  EXPECT_EQ(CaseResult{.ran = true}.status(), Status::unverified);
  result.failure = {Reason::fault, ""};
  EXPECT_EQ(result.status(), Status::failed);
}

}  // namespace
}  // namespace gridrun::test
