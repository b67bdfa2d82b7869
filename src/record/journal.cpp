#include "record/journal.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/invariant.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gridrun {
namespace {

constexpr double touch_seconds = 10;
// NFS may show a file's time a minute late.
constexpr std::chrono::seconds silence_means_dead{120};

// For anything but a result.
void add_attempt_line(std::string_view line, Attempt& attempt) {
  const Json record = parse_record(line);
  if (!record.is_object() || record.size() != 1 || !record.front().is_object()) {
    throw BadInput("it is not a record");
  }
  const auto only_entry = record.begin();
  const std::string& kind = only_entry.key();
  const Json& body = only_entry.value();
  if (kind == "attempt") {
    for (const char* const key : {"started", "host", "identity", "token"}) {
      body.at(key).get<std::string>();
    }
    body.at("pid").get<int>();
    if (body.contains("shard")) require_count(body["shard"], max_cases);
    attempt.header = body;
  } else if (kind == "device") {
    require_count(body.at("slots"), max_slots);
    require_count(body.at("slot"), max_slots);
    attempt.devices.push_back(body);
  } else if (kind == "event") {
    attempt.events.push_back(body);
  } else if (kind == "end") {
    for (const char* const key : {"state", "time", "message"}) body.at(key).get<std::string>();
    attempt.end = body;
  }
}

// Visits each whole line, with its offset.
void for_each_line(const Path& path,
                   const std::function<void(std::string_view, std::uint64_t)>& visit) {
  constexpr std::uint64_t block_bytes = 1 << 20;
  const InputFile file(path);
  std::string text;
  std::uint64_t text_offset = 0;
  while (text_offset + text.size() < file.size()) {
    const std::size_t kept = text.size();
    text.resize(std::min(kept + block_bytes, file.size() - text_offset));
    file.read_at(text_offset + kept, std::as_writable_bytes(std::span(text).subspan(kept)));
    std::size_t start = 0;
    for (std::size_t end = text.find('\n', kept); end != std::string::npos;
         start = end + 1, end = text.find('\n', start)) {
      visit(std::string_view(text).substr(start, end - start), text_offset + start);
    }
    text.erase(0, start);
    text_offset += start;
  }
}

}  // namespace

JournalContent read_journal(const Path& file, const CaseList& cases) {
  JournalContent content{{file}};
  std::size_t number = 0;
  for_each_line(file, [&](std::string_view line, std::uint64_t offset) {
    ++number;
    // A power cut leaves zeros where a write had not reached the disk.
    if (trim(line).empty() || line.find('\0') != std::string_view::npos) return;
    const auto throw_bad_line = [&](const std::exception& problem) {
      throw_damaged(
          file,
          fmt::format("line {}: {}. If you delete that line, 'gridrun resume' runs its case again",
                      number, problem.what()));
    };
    std::pair<ResultHeading, std::string> result;
    try {
      if (!is_result(line)) {
        add_attempt_line(line, content.attempt);
        return;
      }
      result = parse_result_heading(line);
    } catch (const BadInput& problem) {
      throw_bad_line(problem);
    } catch (const Json::exception& problem) {
      throw_bad_line(problem);
    }
    const auto& [heading, id] = result;
    const std::size_t index = heading.key.index;
    if (!cases.has(index) || (id != cases.id(index) && id != as_utf8(cases.id(index)))) {
      throw_damaged(file, fmt::format("line {}: the run has no case number {} with the id '{}'; is "
                                      "the journal another run's?",
                                      number, index, shortened(id, 200)));
    }
    content.results.push_back({heading, {offset, line.size()}});
  });
  return content;
}

std::optional<unsigned> Attempt::shard() const {
  return header.contains("shard") ? std::optional<unsigned>(header["shard"]) : std::nullopt;
}

bool Attempt::is_running_here() const {
  return end.is_null() && header.is_object() && header["host"] == host_name() &&
         header["identity"] == process_identity(header["pid"]).value_or("");
}

bool Attempt::is_running() const {
  if (!end.is_null() || !header.is_object()) return false;
  if (header["host"] == host_name()) return is_running_here();
  std::error_code error;
  const auto touched = std::filesystem::last_write_time(file, error);
  return !error && std::filesystem::file_time_type::clock::now() - touched < silence_means_dead;
}

Journal::Journal(const RunFolder& run, std::optional<unsigned> shard, const Json& details) {
  const std::string started = timestamp_now();
  const std::string token = random_token();
  std::string stamp = started;
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  attempt_.file = run.journal_folder() / fmt::format("{}-{}.jsonl", stamp, token);
  attempt_.header = {{"started", started},
                     {"token", token},
                     {"run", run.manifest.id},
                     {"version", gridrun_version},
                     {"commit", gridrun_commit},
                     {"host", host_name()},
                     {"cpu", cpu_name()},
                     {"pid", getpid()},
                     {"identity", process_identity(getpid()).value_or("")}};
  if (shard) attempt_.header["shard"] = *shard;
  attempt_.header.update(details);
  file_ = open_for_append(attempt_.file);
  set_temporary_owner(token);
  append(to_text({{"attempt", attempt_.header}}));
}

void Journal::append(const std::string& line) {
  // After a failed write, another line would turn a torn end into damage.
  if (std::exchange(torn_, true)) return;
  write_all(file_, line + "\n", attempt_.file);
  size_ += line.size() + 1;
  torn_ = false;
  unsynced_ = true;
}

JournalEntry Journal::add_result(const ResultLine& result) {
  GRIDRUN_INVARIANT(!torn_);
  const LinePlace place{size_, result.text.size()};
  append(result.text);
  return {result, place};
}

void Journal::add_device(const Json& device) {
  append(to_text({{"device", device}}));
  attempt_.devices.push_back(device);
}

void Journal::add_event(const Json& event) {
  append(to_text({{"event", event}}));
  attempt_.events.push_back(event);
  sync();
}

void Journal::end(std::string_view state, const std::string& message) {
  attempt_.end = {{"state", state}, {"time", timestamp_now()}, {"message", message}};
  append(to_text({{"end", attempt_.end}}));
  sync();
}

void Journal::sync() {
  if (std::exchange(unsynced_, false) && fdatasync(file_.get()) != 0) {
    throw MachineFailure(errno_message("cannot write", attempt_.file.native()));
  }
  since_sync_.lap();
}

void Journal::keep_alive() {
  if (since_sync_.seconds() > 1) sync();
  if (since_touch_.seconds() > touch_seconds) {
    futimens(file_.get(), nullptr);
    since_touch_.lap();
  }
}

}  // namespace gridrun
