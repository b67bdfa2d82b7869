#include "record/journal.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/picks.hpp"
#include "support/scratch.hpp"

namespace gridrun::test {
namespace {

// One entry for each line, in the order that a journal's content lists them.
std::vector<std::string> describe(const JournalContent& content) {
  const Attempt& attempt = content.attempt;
  std::vector<std::string> records;
  if (!attempt.header.is_null()) records.push_back("attempt " + to_text(attempt.header));
  for (const Json& device : attempt.devices) records.push_back("device " + to_text(device));
  for (const Json& event : attempt.events) records.push_back("event " + to_text(event));
  for (const auto& [key, round, status, line] : content.results) {
    records.push_back(to_text({key.index, key.shard, key.slot, round, name_of(status), line}));
  }
  if (!attempt.end.is_null()) records.push_back("end " + to_text(attempt.end));
  return records;
}

Result pick_result() {
  const auto pick_count = [] { return static_cast<unsigned>(pick_between(0, 1000)); };
  Result result{{pick_between(0, max_cases - 1), pick_count(), pick_count()},
                pick_count(),
                static_cast<Status>(pick_between(0, 3))};
  result.line = to_text({{"case", pick_awkward_text()},
                         {"sweep", {{"status", pick_awkward_text()}, {"index", -1}}},
                         {"status", name_of(result.status)},
                         {"index", result.key.index},
                         {"shard", result.key.shard},
                         {"slot", result.key.slot},
                         {"round", result.round}});
  return result;
}

// Writes a journal, and returns what it held after each line.
std::vector<JournalContent> write_any_journal(const Path& folder) {
  const RunFolder run{folder};
  make_folders(run.journal_folder());
  Journal journal(run, pick_bool() ? std::optional(3U) : std::nullopt,
                  {{"by", pick_awkward_text()}});
  std::vector<Result> results;
  std::vector<JournalContent> states = {{}, {journal.attempt()}};
  for (std::uint64_t left = pick_between(0, 8); left > 0; --left) {
    switch (pick_between(0, 5)) {
      case 0: journal.add_device({{"name", pick_awkward_text()}, {"slot", 1}, {"slots", 2}}); break;
      case 1: journal.add_event({{"case", pick_awkward_text()}}); break;
      default: journal.add_result(results.emplace_back(pick_result()));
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
    RC_ASSERT(describe(parse_journal(text, file)) == describe(states.back()));

    std::string cut = text.substr(0, pick_between(0, text.size()));
    const std::size_t whole_lines = std::ranges::count(cut, '\n');
    if (pick_bool()) cut.resize(text.size(), '\0');  // as after a power cut
    RC_ASSERT(describe(parse_journal(cut, file)) == describe(states.at(whole_lines)));
  }));
}

}  // namespace
}  // namespace gridrun::test
