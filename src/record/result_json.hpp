// A CaseResult as a line of a journal and of results.jsonl. No other code knows that line's fields.
// Fields are only ever added, so the reader takes what every earlier version wrote.
#pragma once

#include <string>

#include "base/json.hpp"
#include "case/result.hpp"

namespace gridrun {

// What merging needs to know of a result.
struct ResultHeading {
  ResultKey key;
  unsigned round = 0;
  Status status = Status::not_run;
};

// A result that stays text until it is needed, since a run may have a million. The text is kept
// as it was written, with any fields that this version does not know.
struct ResultLine : ResultHeading {
  std::string text;

  // Throws Json::exception for a field of the wrong type.
  [[nodiscard]] CaseResult decode() const;
  // These are far quicker than decoding. A wrong yes is possible, and a wrong no is not.
  [[nodiscard]] bool may_name_files() const;
  [[nodiscard]] bool may_have_warnings() const;
  [[nodiscard]] bool may_be_timed() const;     // over several launches
  [[nodiscard]] bool may_have_timing() const;  // of any number of samples
  [[nodiscard]] bool may_have_printed_elements() const;
};

ResultLine encode_result(const CaseResult& result);

// Whether a line of a journal, or from a worker, is a result.
bool is_result(std::string_view line);
// Returns the case's id too. Throws BadInput, or Json::exception, for a damaged line.
std::pair<ResultHeading, std::string> parse_result_heading(std::string_view line);

// Encodes, several times faster, results that differ from `common` only in their name and key.
class ResultTemplate {
 public:
  explicit ResultTemplate(const CaseResult& common);
  [[nodiscard]] ResultLine encode(const CaseName& name, const ResultKey& key) const;

 private:
  ResultLine common_;  // its text starts after the key
};

constexpr unsigned max_slots = 1024;
// Throws BadInput unless `count` is a whole number up to `limit`.
void require_count(const Json& count, std::uint64_t limit);

}  // namespace gridrun
