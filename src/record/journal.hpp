#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

enum class Status : std::uint8_t { passed, unverified, failed, not_run };
std::string_view name_of(Status status);

// Which result of a run this is. `slot` counts a shard's GPUs, under `device: all`.
struct ResultKey {
  std::size_t index = 0;  // in the plan
  unsigned shard = 0;
  unsigned slot = 0;

  friend std::strong_ordering operator<=>(const ResultKey&, const ResultKey&) = default;
};

// One line of results.jsonl. It stays text until it is needed, since a run may have a million.
struct Result {
  ResultKey key;
  unsigned round = 0;  // a later round supersedes an earlier one
  Status status = Status::not_run;
  std::string line;

  [[nodiscard]] Json json() const { return parse_json(line); }
};

// Throws BadInput, or Json::exception, for a line that is not a result.
Result parse_result(std::string line);

// What one process did to a run: one journal file. Each line is a result or an object with one key:
//   attempt  first: who it is. One that works on a shard has a "shard".
//   device   a worker's device, its "slot", and how many "slots" the shard has
//   event    anything else worth keeping, such as a submission
//   end      last: its "state" and "message"
struct Attempt {
  Path file;
  Json header;
  std::vector<Json> devices;
  std::vector<Json> events;
  Json end;  // null if it is still running, or was killed

  [[nodiscard]] std::optional<unsigned> shard() const;
  // Known for sure on its own host. Elsewhere, by whether it has touched its file lately.
  [[nodiscard]] bool is_running() const;
  [[nodiscard]] bool is_running_here() const;
};

struct JournalContent {
  Attempt attempt;
  std::vector<Result> results;
};

// A torn last line is ignored. Other damage is a BadInput that names `file` and the line.
JournalContent parse_journal(std::string_view text, const Path& file);

// This process's own journal file. Failures are MachineFailure.
class Journal {
 public:
  // `details` join the header.
  Journal(const RunFolder& run, std::optional<unsigned> shard,
          const Json& details = Json::object());

  [[nodiscard]] const Attempt& attempt() const { return attempt_; }
  // The owner of this attempt's temporary files.
  [[nodiscard]] std::string token() const { return attempt_.header.at("token"); }

  void add_result(const Result& result) { append(result.line); }
  void add_device(const Json& device);
  void add_event(const Json& event);
  void end(std::string_view state, const std::string& message = "");
  // Call often: about once a second it syncs what is new, and shows other hosts that it lives.
  void keep_alive();

 private:
  void append(const std::string& line);
  void sync();

  Attempt attempt_;
  Descriptor file_;
  bool torn_ = false;
  bool unsynced_ = false;
  Stopwatch since_sync_;
  Stopwatch since_touch_;
};

}  // namespace gridrun
