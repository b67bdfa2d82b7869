#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/version.hpp"
#include "record/health_json.hpp"
#include "record/run_record.hpp"

namespace gridrun {
namespace {

void add_once(Json& list, const Json& item) {
  auto& items = list.get_ref<Json::array_t&>();
  if (!item.is_null() && std::ranges::count(items, item) == 0) items.push_back(item);
}

void add_devices(const Attempt& attempt, Json& summary) {
  for (const Json& worker : attempt.devices) {
    Json device = worker.value("device", Json());
    if (!device.is_object()) continue;
    if (device.value("kind", Json()) == "gpu") {
      summary["gpu"] = device.value("name", Json());
      summary["driver"] = device["driver"] = worker.value("driver", Json());
    }
    device["host"] = attempt.header["host"];
    add_once(summary["devices"], device);
    add_once(summary["notes"], worker.value("note", Json()));
  }
}

}  // namespace

Json RunRecord::summary() const {
  const Manifest& manifest = folder_.manifest;
  const Counts totals = counts();
  Json summary = {{"format", manifest.format},
                  {"rules", manifest.rules},
                  {"name", manifest.name},
                  {"state", state()},
                  {"verdict", name_of(verdict())},
                  {"message", nullptr},
                  {"version", gridrun_version},
                  {"commit", gridrun_commit},
                  {"git", manifest.git},
                  {"command", manifest.command},
                  {"device", to_string(manifest.device)},
                  {"host", nullptr},
                  {"cpu", nullptr},
                  {"gpu", nullptr},
                  {"driver", nullptr},
                  {"nvcc", nullptr},
                  {"python", nullptr},
                  {"devices", Json::array()},
                  {"notes", Json::array()},
                  {"created", manifest.created},
                  {"started", nullptr},
                  {"ended", nullptr},
                  {"shards", manifest.shards},
                  {"nodes", manifest.nodes},
                  {"attempts", 0},
                  {"counts", totals.json()}};
  // The environment is that of the latest attempt that opened a device. `devices` lists them all.
  std::size_t workers = 0;
  for (const Attempt& attempt : attempts_) {
    if (!attempt.shard()) continue;
    if (++workers == 1) summary["started"] = attempt.header["started"];
    for (const char* const key : {"version", "commit", "host", "cpu", "nvcc", "python"}) {
      if (attempt.header.contains(key) && (workers == 1 || !attempt.devices.empty())) {
        summary[key] = attempt.header[key];
      }
    }
    add_devices(attempt, summary);
    for (const Json& note : attempt.header.value("notes", Json())) add_once(summary["notes"], note);
    if (attempt.end.is_null()) continue;
    summary["ended"] = std::max(summary["ended"], attempt.end["time"]);
    if (totals.not_run > 0 && !attempt.end["message"].get<std::string>().empty()) {
      summary["message"] = attempt.end["message"];
    }
  }
  summary["attempts"] = workers;
  if (!manifest.passed_over.empty()) {
    summary["passed_over"] = manifest.passed_over;
    std::vector<std::string_view> names;
    for (const auto& [name, why] : manifest.passed_over) names.emplace_back(name);
    summary["notes"].push_back(
        fmt::format("passed over, as drained or down: {}", fmt::join(names, ",")));
  }
  if (manifest.checks_nodes() || !health().empty()) summary["health"] = health();
  if (!known_message_.empty()) summary["message"] = known_message_;
  if (summary["state"] == "running") summary["ended"] = nullptr;
  return summary;
}

}  // namespace gridrun
