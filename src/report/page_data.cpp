#include "report/page_data.hpp"

#include <fmt/format.h>

#include <array>

#include "report/speed.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

// A row's key, and the field of a result that it copies.
constexpr auto row_fields = std::to_array<std::pair<const char*, const char*>>({
    {"case", "/case"},
    {"job", "/job"},
    {"sweep", "/sweep"},
    {"status", "/status"},
    {"reason", "/reason"},
    {"message", "/message"},
    {"host", "/host"},
    {"node", "/node"},
    {"slot", "/slot"},
    {"model", "/device/name"},
    {"uuid", "/device/uuid"},
    {"verify", "/verify/mode"},
    {"checked", "/verify/checked"},
    {"ms", "/kernel_ms/median"},
    {"spread", "/kernel_ms/spread"},
    {"samples", "/kernel_ms/samples"},
    {"cache", "/cache"},
    {"gbs", "/rates/gb_per_s"},
    {"tflops", "/rates/tflop_per_s"},
    {"telemetry", "/telemetry"},
    {"soak", "/soak"},
});

Json page_row(const RunFolder& run, const Json& result) {
  Json row = {{"where", place_of(run.manifest, result)},
              {"launch", launch_text(result)},
              {"repeat", repeat_command(run.path, result)}};
  for (const auto& [key, pointer] : row_fields) {
    const Json::json_pointer path(pointer);
    if (result.contains(path) && !result[path].is_null()) row[key] = result[path];
  }
  for (const auto& [name, output] : result.at("outputs").items()) {
    if (!output.contains("wrong")) continue;
    Json wrong = {{"name", name}, {"shape", output.at("shape")}};
    wrong.update(output["wrong"]);
    row["wrong"].push_back(std::move(wrong));
  }
  return row;
}

Json page_finding(const Finding& finding, std::optional<std::size_t> row) {
  return {{"change", name_of(finding.change)}, {"label", label_of(finding.change)},
          {"verdict", name_of(finding.grade)}, {"case", finding.subject->id},
          {"where", finding.subject->place},   {"detail", finding.detail},
          {"row", row ? Json(*row) : Json()}};
}

void add_comparison(const Comparison& comparison, Json& data) {
  data["comparison"] = {{"baseline", comparison.baseline_folder().native()},
                        {"tally", comparison.tally()},
                        {"speed", comparison.speed_coverage()},
                        {"environment", comparison.environment()}};
  for (const Finding& finding : comparison.findings()) {
    data["findings"].push_back(page_finding(finding, comparison.row_of(finding)));
  }
  for (const auto& [before, now] : comparison.pairs()) {
    if (before != nullptr && now != nullptr && speed_obstacle(*before, *now).empty()) {
      data["rows"][now->row]["baselineMs"] = before->time.median;
    }
  }
}

// Each case's time on each GPU, run by run. A GPU is known by its UUID, wherever it sits.
class History {
 public:
  void add(const RunRecord& record) {
    record.for_each_result([&](const Result& result) {
      if (result.status == Status::not_run) return;
      const Json fields = parse_record(result.line, 2);
      const std::optional<double> median = number_at(fields, "/kernel_ms/median");
      series_of(fields)["points"].push_back(
          {runs_.size(), median ? Json(*median) : Json(), result.status == Status::failed ? 1 : 0});
    });
    runs_.push_back({{"folder", record.folder().path.native()},
                     {"created", record.folder().manifest.created},
                     {"verdict", verdict_of(record)},
                     {"tally", format_counts(record.counts())}});
  }

  // A series is {"case", "device": its place in "devices", "points": [[run, ms, failed]]}.
  [[nodiscard]] Json json() const {
    return {{"runs", runs_}, {"devices", devices_}, {"series", series_}};
  }

 private:
  Json& series_of(const Json& result) {
    const std::string host = text_at(result, "/host");
    const std::string uuid = text_at(result, "/device/uuid");
    const std::size_t device =
        device_positions_.try_emplace(uuid.empty() ? host : uuid, devices_.size()).first->second;
    devices_[device] = uuid.empty()
                           ? host + " CPU"
                           : fmt::format("{} gpu:{} ({})", host, text_at(result, "/device/index"),
                                         uuid.substr(0, 12));
    const auto [entry, is_new] =
        series_positions_.try_emplace({text_at(result, "/case"), device}, series_.size());
    if (is_new) series_.push_back({{"case", result.at("case")}, {"device", device}});
    return series_[entry->second];
  }

  Json runs_ = Json::array();
  Json devices_ = Json::array();
  Json series_ = Json::array();
  std::map<std::string, std::size_t> device_positions_;
  std::map<std::pair<std::string, std::size_t>, std::size_t> series_positions_;
};

}  // namespace

Json page_data(const Report& report) {
  const RunRecord& record = report.newest();
  const std::vector<Observation> results = observe(record);
  Json data = {{"verdict", report.verdict()}, {"run", record.summary()},
               {"rows", Json::array()},       {"findings", Json::array()},
               {"comparison", nullptr},       {"fastest", find_fastest_launches(results)},
               {"history", nullptr}};
  data["run"]["folder"] = record.folder().path.native();
  data["run"]["tally"] = format_counts(record.counts());
  record.for_each_result([&](const Result& result) {
    data["rows"].push_back(page_row(record.folder(), result.json()));
  });
  if (report.comparison()) {
    add_comparison(*report.comparison(), data);
  } else {
    for (const SlowGpu& gpu : find_slow_gpus(results, default_slower_limit)) {
      data["findings"].push_back(
          page_finding({Change::slow_gpu, gpu.slow, describe_slow_gpu(gpu)}, gpu.slow->row));
    }
  }
  if (report.run_count() > 1) {
    History history;
    report.for_each_run([&](const RunRecord& run) { history.add(run); });
    data["history"] = history.json();
  }
  return data;
}

}  // namespace gridrun
