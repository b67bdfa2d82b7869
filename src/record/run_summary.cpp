#include <algorithm>
#include <set>

#include "base/version.hpp"
#include "record/health_json.hpp"
#include "record/ranking.hpp"

namespace gridrun {
namespace {

void add_once(Json& list, const Json& item) {
  auto& items = list.get_ref<Json::array_t&>();
  if (!item.is_null() && std::ranges::count(items, item) == 0) items.push_back(item);
}

// `listed` has the text of each device so far, of which a fleet has thousands.
void add_devices(const Attempt& attempt, std::set<std::string>& listed, Json& summary) {
  for (const Json& worker : attempt.devices) {
    Json device = worker.value("device", Json());
    if (!device.is_object()) continue;
    if (device.value("kind", Json()) == "gpu") {
      summary["gpu"] = device.value("name", Json());
      summary["driver"] = device["driver"] = worker.value("driver", Json());
    }
    device["host"] = attempt.header["host"];
    if (listed.insert(to_text(device)).second) summary["devices"].push_back(device);
    add_once(summary["notes"], worker.value("note", Json()));
  }
}

void add_passed_over(const Manifest& manifest, Json& summary) {
  if (manifest.passed_over.empty()) return;
  summary["passed_over"] = manifest.passed_over;
  std::string names;
  for (const auto& [name, state] : manifest.passed_over) names += (names.empty() ? "" : ",") + name;
  summary["notes"].push_back("passed over, as drained or down: " + names);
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
  std::set<std::string> devices;
  for (const Attempt& attempt : attempts_) {
    if (!attempt.shard()) continue;
    if (++workers == 1) summary["started"] = attempt.header["started"];
    for (const char* const key : {"version", "commit", "host", "cpu", "nvcc", "python"}) {
      if (attempt.header.contains(key) && (workers == 1 || !attempt.devices.empty())) {
        summary[key] = attempt.header[key];
      }
    }
    add_devices(attempt, devices, summary);
    for (const Json& note : attempt.header.value("notes", Json())) add_once(summary["notes"], note);
    if (attempt.end.is_null()) continue;
    summary["ended"] = std::max(summary["ended"], attempt.end["time"]);
    if (totals.has_work_left() && !attempt.end["message"].get<std::string>().empty()) {
      summary["message"] = attempt.end["message"];
    }
  }
  summary["attempts"] = workers;
  summary["best"] = winners_json(rank_searches(*this));
  add_passed_over(manifest, summary);
  if (manifest.checks_nodes() || !health().empty()) summary["health"] = health();
  if (!known_message_.empty()) summary["message"] = known_message_;
  if (summary["state"] == "running") summary["ended"] = nullptr;
  return summary;
}

}  // namespace gridrun
