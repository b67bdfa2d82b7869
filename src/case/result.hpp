// What came of one case on one device. Its status follows from its evidence and is never set.
// src/record turns it into a line of results.jsonl and back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case/case.hpp"
#include "case/case_list.hpp"
#include "case/finding.hpp"
#include "case/measurements.hpp"

namespace gridrun {

enum class Status : std::uint8_t { passed, unverified, failed, not_run, skipped };
std::string_view name_of(Status status);

// Which result of a run this is. `index` is the place of the case's id in the plan, and a record
// refuses a result whose id is not there. `slot` counts a shard's GPUs, under `device: all`.
struct ResultKey {
  std::size_t index = 0;
  unsigned shard = 0;
  unsigned slot = 0;

  friend std::strong_ordering operator<=>(const ResultKey&, const ResultKey&) = default;
};

struct Failure {
  Reason reason;
  std::string message;
};

// That one output was compared with something independent, and how.
struct Evidence {
  std::string output;
  std::string reference;  // empty in a record of 0.1.0, which kept none of the rest
  Rule rule = Rule::bits;
  std::optional<Tolerance> tolerance;
  double max_error = 0;
  double margin = 0;  // the largest error over what was allowed: above 1 fails
  double blind = 0;   // the share of nonzero wanted values for which 0 would also pass
  std::string model;  // the chip whose tensor cores give every element that was compared, if any
};

// Where an output is wrong.
struct WrongElements {
  struct Example {
    std::uint64_t index = 0;
    std::string got;
    std::string wanted;
  };
  std::uint64_t count = 0;
  std::vector<Example> first;
  // The count in each cell, with the array cut into map_rows x map_columns cells.
  std::uint64_t map_rows = 0;
  std::uint64_t map_columns = 0;
  std::vector<std::uint64_t> map;
};

struct ArrayRecord {
  std::string name;
  std::string dtype;
  Shape shape;
  std::string digest;       // empty if the case did not get that far
  std::string file;         // if it was written; in a result, from the run's folder
  std::string file_digest;  // of a text file's bytes
  std::vector<std::string> first_elements;
  std::optional<WrongElements> wrong;
  std::string wanted_file;  // beside a wrong output

  static ArrayRecord of(const Buffer& buffer) {
    return {buffer.name, std::string(name_of(buffer.dtype)), buffer.shape};
  }
};

// Whose code a case runs: the user's, or a built-in's plain or tuned kernel.
enum class Origin : std::uint8_t { user, plain, tuned };
constexpr std::string_view name_of(Origin origin) {
  return words("user", "plain", "tuned").at(static_cast<std::size_t>(origin));
}

// What is known once the case has been read from its job.
struct CaseSummary {
  std::string op;
  std::string dtype;
  std::uint64_t seed = 0;
  bool exact = false;  // see Program::portable
  std::optional<std::uint64_t> split_k;
  Origin origin = Origin::user;  // also in a record of 0.1.0, which did not say
};

struct Verification {
  VerifyMode mode = VerifyMode::full;
  std::uint64_t checked = 0;
  std::uint64_t mismatches = 0;
  std::uint64_t exact_tests = 0;
  std::uint64_t launches = 0;  // that were compared
};

// How a case that is a process of its own ended. Its evidence is "exit", and perhaps "stdout".
struct ProcessRecord {
  int status = 0;  // the exit code, or minus the signal
  double seconds = 0;
  std::string output_file;  // from the run's folder
  std::string error_file;
};

struct BaselineRecord {
  std::string name;
  Status status = Status::not_run;
  std::optional<TimingSummary> kernel_ms;
};

// A point's part in its search.
struct TuneRecord {
  std::uint64_t step = 0;           // how many points were tried before it
  std::optional<double> search_ms;  // the time that the search went by
  double seconds = 0;               // that the search spent on it
  // The leaders are timed again, in turns. `kernel_ms` is then the middle one of these.
  std::vector<TimingSummary> turns;
};

struct CaseResult {
  CaseName name;
  ResultKey key;
  unsigned round = 0;  // a later round supersedes an earlier one

  std::optional<DeviceIdentity> device;
  std::string host;
  std::string node;  // in a fleet run

  std::optional<CaseSummary> summary;
  std::optional<LaunchShape> launch;
  std::vector<ArrayRecord> inputs;
  std::vector<ArrayRecord> outputs;
  std::optional<ProcessRecord> process;

  bool ran = false;  // to its end
  bool emulated = false;
  std::string why_not_run;
  std::optional<Verification> verify;
  std::vector<Evidence> evidence;
  std::optional<Failure> failure;  // the weightiest
  std::optional<Failure> skipped;  // why a point of a search could not be compiled or launched
  std::vector<Finding> findings;
  std::vector<std::string> warnings;  // these change no status
  Measurements measured;
  std::optional<BaselineRecord> baseline;
  std::optional<TuneRecord> tune;

  // Passed needs no failure, and evidence for every output.
  [[nodiscard]] Status status() const;
  // The weakest rule and the largest margin of any output, if the record has them.
  [[nodiscard]] std::optional<Rule> rule() const;
  [[nodiscard]] std::optional<double> margin() const;
  [[nodiscard]] bool is_exact() const { return summary && summary->exact; }
  // Why it failed, was skipped, or did not run. The last has a message and no reason.
  [[nodiscard]] std::string_view reason() const;
  [[nodiscard]] const std::string& message() const;
  // Of a block, static and dynamic.
  [[nodiscard]] std::uint64_t shared_bytes() const {
    return (measured.resources ? measured.resources->static_shared_bytes : 0) +
           (launch ? launch->shared_bytes : 0);
  }
  // The baseline's time over this one's.
  [[nodiscard]] std::optional<double> speedup() const;
  // Empty on the CPU, and for a case that never reached a device.
  [[nodiscard]] std::string uuid() const { return device ? device->uuid : ""; }
  [[nodiscard]] std::string model() const { return device ? device->name : ""; }

  // Notes all that is known of the case before anything runs.
  void set_case(const Case& spec);
};

}  // namespace gridrun
