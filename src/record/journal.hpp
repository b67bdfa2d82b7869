// The append-only files that are a run's record.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "record/result_json.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// What one process did to a run: one journal file. Each line is a result or an object with one key:
//   attempt  first: who it is, and its "run". One that works on a shard has a "shard".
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

struct LinePlace {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct JournalEntry : ResultHeading {
  LinePlace place;
};

struct JournalContent {
  Attempt attempt;
  std::vector<JournalEntry> results;
};

// A torn last line is ignored. Other damage, and a result whose id is not that of its place among
// `cases`, is a BadInput that names `file` and the line.
JournalContent read_journal(const Path& file, const CaseList& cases);

// This process's own journal file. Failures are MachineFailure.
class Journal {
 public:
  // `details` join the header.
  Journal(const RunFolder& run, std::optional<unsigned> shard,
          const Json& details = Json::object());

  [[nodiscard]] const Attempt& attempt() const { return attempt_; }
  // The owner of this attempt's temporary files.
  [[nodiscard]] std::string token() const { return attempt_.header.at("token"); }

  JournalEntry add_result(const ResultLine& result);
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
  std::uint64_t size_ = 0;
  bool torn_ = false;
  bool unsynced_ = false;
  Stopwatch since_sync_;
  Stopwatch since_touch_;
};

}  // namespace gridrun
