#include "record/journal.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/host.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gridrun {
namespace {

constexpr auto status_names = words("passed", "unverified", "failed", "not_run");
constexpr double touch_seconds = 10;
// NFS may show a file's time a minute late.
constexpr std::chrono::seconds silence_means_dead{120};
constexpr unsigned max_slots = 1024;

void require_count(const Json& count, std::uint64_t limit) {
  if (!count.is_number_unsigned() || count > limit) throw BadInput("a count is out of range");
}

void add_journal_line(std::string_view line, JournalContent& content) {
  // Results are the bulk, and are parsed only once.
  if (line.starts_with("{\"case\":") || parse_record(line, 1).contains("case")) {
    content.results.push_back(parse_result(std::string(line)));
    return;
  }
  const Json record = parse_record(line);
  if (!record.is_object() || record.size() != 1 || !record.front().is_object()) {
    throw BadInput("it is not a record");
  }
  Attempt& attempt = content.attempt;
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

}  // namespace

std::string_view name_of(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

Result parse_result(std::string line) {
  const Json fields = parse_record(line, 1);
  if (!fields.contains("case")) throw BadInput("it is not a result");
  const auto* const status =
      std::ranges::find(status_names, fields.at("status").get<std::string>());
  if (status == status_names.end()) throw BadInput("its status is unknown");
  for (const char* const key : {"index", "shard", "round"}) {
    require_count(fields.at(key), max_cases);
  }
  require_count(fields.at("slot"), max_slots);
  return {{fields.at("index"), fields.at("shard"), fields.at("slot")},
          fields.at("round"),
          static_cast<Status>(status - status_names.begin()),
          std::move(line)};
}

JournalContent parse_journal(std::string_view text, const Path& file) {
  JournalContent content{{file}};
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t number = 1; number < lines.size(); ++number) {
    const std::string_view line = lines[number - 1];
    // A power cut leaves zeros where a write had not reached the disk.
    if (trim(line).empty() || line.find('\0') != std::string_view::npos) continue;
    try {
      add_journal_line(line, content);
    } catch (const std::exception& problem) {
      refuse_damaged(
          file,
          fmt::format("line {}: {}. If you delete that line, 'gridrun resume' runs its case again",
                      number, problem.what()));
    }
  }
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
  torn_ = false;
  unsynced_ = true;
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
