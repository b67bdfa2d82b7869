#include "report/page_data.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

#include "record/json_fields.hpp"
#include "record/measurement_json.hpp"
#include "record/ranking.hpp"
#include "report/speed.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

void add_measurements(const Measurements& measured, Json& row) {
  if (const auto& time = measured.kernel_ms) {
    row.update({{"ms", time->median}, {"samples", time->samples}});
    if (time->samples > 1) row["spread"] = time->spread;
  }
  for (const auto& [name, value] : measured.metrics) row["metrics"][name] = value;
  row.update({{"cache", or_null(measured.cache)},
              {"gbs", or_null(measured.rates.gb_per_s)},
              {"tflops", or_null(measured.rates.tflop_per_s)},
              {"telemetry", or_null(measured.telemetry)},
              {"soak", or_null(measured.soak)}});
}

Json page_row(const RunFolder& run, const CaseResult& result) {
  Json row = {{"where", place_of(run.manifest, result)},
              {"launch", launch_text(result)},
              {"repeat", repeat_command(run, result.name.id, result.key)},
              {"case", result.name.id},
              {"job", result.name.job},
              {"sweep", result.name.sweep},
              {"status", name_of(result.status())},
              {"reason", or_null(std::string(result.reason()))},
              {"message", or_null(result.message())},
              {"host", or_null(result.host)},
              {"node", or_null(result.node)},
              {"slot", result.key.slot},
              {"model", or_null(result.model())},
              {"uuid", or_null(result.uuid())}};
  if (const auto& verify = result.verify) {
    row.update({{"verify", name_of(verify->mode)}, {"checked", verify->checked}});
  }
  if (const std::optional<double> margin = result.margin()) {
    row.update({{"margin", *margin}, {"marginText", format_margin(result)}});
  }
  if (!result.warnings.empty()) row["warnings"] = result.warnings;
  add_measurements(result.measured, row);
  row["speedup"] = or_null(result.speedup());
  if (result.tune) row["step"] = result.tune->step;
  if (const auto& resources = result.measured.resources) {
    row.update({{"registers", resources->registers},
                {"spillBytes", or_null(resources->spill_bytes)},
                {"sharedBytes", result.shared_bytes()}});
  }
  for (const ArrayRecord& output : result.outputs) {
    if (!output.wrong) continue;
    Json wrong = {{"name", output.name}, {"shape", output.shape}};
    wrong.update(*output.wrong);
    wrong["wantedFile"] = output.wanted_file;
    row["wrong"].push_back(std::move(wrong));
  }
  // A page may have many rows, and its scripts take a missing field as null.
  Json kept = Json::object();
  for (const auto& [key, value] : row.items()) {
    if (!value.is_null()) kept[key] = std::move(value);
  }
  return kept;
}

// Those in which a case has a rank. They name cases by their rows.
Json page_searches(const RunRecord& record, const std::vector<ComparedResult>& results) {
  const auto row_of = [&](const ResultKey& key) {
    return std::ranges::lower_bound(results, key, {}, &ComparedResult::key)->row;
  };
  Json searches = Json::array();
  for (const Ranking& ranking : rank_searches(record)) {
    if (ranking.cases.empty() || !ranking.search) continue;
    Json search = {{"name", ranking.name.id}, {"hasWinner", ranking.has_winner}};
    for (const ResultKey& point : record.points_of(*ranking.search))
      search["tried"].push_back(row_of(point));
    for (const RankedCase& ranked : ranking.cases) {
      search["ranks"].push_back({{"row", row_of(ranked.key)},
                                 {"ratio", ranking.ratio_to_best(ranked)},
                                 {"tie", ranked.ties}});
    }
    searches.push_back(std::move(search));
  }
  return searches;
}

Json page_difference(const Difference& difference, std::optional<std::size_t> row) {
  return {{"change", name_of(difference.change)},   {"label", label_of(difference.change)},
          {"verdict", name_of(difference.verdict)}, {"case", difference.subject->id},
          {"where", difference.subject->place},     {"detail", difference.detail},
          {"row", row ? Json(*row) : Json()}};
}

void add_comparison(const Comparison& comparison, Json& data) {
  data["comparison"] = {{"baseline", comparison.baseline_folder().native()},
                        {"tally", comparison.tally()},
                        {"speed", comparison.speed_coverage()},
                        {"environment", comparison.environment()}};
  for (const Difference& difference : comparison.differences()) {
    data["findings"].push_back(page_difference(difference, comparison.row_of(difference)));
  }
  for (const auto& [before, now] : comparison.pairs()) {
    if (before != nullptr && now != nullptr && speed_obstacle(*before, *now).empty()) {
      data["rows"][now->row]["baselineMs"] = before->time.median;
    }
  }
}

// By UUID. The history marks all their points, since no failed case shows them.
std::set<std::string> gpus_failed_without_a_case(const RunRecord& record) {
  std::set<std::string> bad_gpus;
  for (const NodeHealth& node : record.health()) {
    for (const GpuHealth& gpu : node.gpus) {
      if (gpu.verdict() == HealthVerdict::failed && !gpu.uuid.empty()) bad_gpus.insert(gpu.uuid);
    }
  }
  if (bad_gpus.empty()) return {};
  record.for_each_result([&](const ResultLine& result) {
    if (result.status == Status::failed) bad_gpus.erase(result.decode().uuid());
  });
  return bad_gpus;
}

// Each case's time and metrics on each GPU, run by run. A GPU is known by its UUID, wherever it
// sits.
class History {
 public:
  void add(const RunRecord& record) {
    const std::set<std::string> bad_gpus = gpus_failed_without_a_case(record);
    record.for_each_result([&](const ResultLine& result) {
      if (result.status == Status::not_run || result.status == Status::skipped) return;
      const CaseResult decoded = result.decode();
      const auto& time = decoded.measured.kernel_ms;
      const auto add_point = [&](const std::string& metric, const Json& value) {
        series_of(decoded, metric)["points"].push_back(
            {runs_.size(), value, decoded.failure || bad_gpus.contains(decoded.uuid()) ? 1 : 0});
      };
      if (!decoded.process || (decoded.failure && decoded.measured.metrics.empty())) {
        add_point("", time ? Json(time->median) : Json());
      }
      for (const auto& [name, value] : decoded.measured.metrics) add_point(name, value);
    });
    const bool has_bad_node = worst_of(record.health()) == HealthVerdict::failed;
    runs_.push_back({{"folder", record.folder().path.native()},
                     {"created", record.folder().manifest.created},
                     {"verdict", name_of(has_bad_node ? RunVerdict::failed : record.verdict())},
                     {"tally", format_counts(record.counts())}});
  }

  // A series is {"case", "device": its place in "devices", "points": [[run, ms, failed]]}. One
  // with a "metric" has that in place of ms.
  [[nodiscard]] Json json() const {
    return {{"runs", runs_}, {"devices", devices_}, {"series", series_}};
  }

 private:
  Json& series_of(const CaseResult& result, const std::string& metric) {
    const std::string& host = result.host;
    const std::string uuid = result.uuid();
    const std::size_t device =
        device_positions_.try_emplace(uuid.empty() ? host : uuid, devices_.size()).first->second;
    devices_[device] = uuid.empty()
                           ? host + " CPU"
                           : fmt::format("{} gpu:{} ({})", host,
                                         result.device.value_or(DeviceIdentity()).index.value_or(0),
                                         uuid.substr(0, 12));
    const auto [entry, is_new] =
        series_positions_.try_emplace({result.name.id, metric, device}, series_.size());
    if (is_new) series_.push_back({{"case", result.name.id}, {"device", device}});
    if (is_new && !metric.empty()) series_.back()["metric"] = metric;
    return series_[entry->second];
  }

  Json runs_ = Json::array();
  Json devices_ = Json::array();
  Json series_ = Json::array();
  std::map<std::string, std::size_t> device_positions_;
  std::map<std::tuple<std::string, std::string, std::size_t>, std::size_t> series_positions_;
};

}  // namespace

Json page_data(const Report& report) {
  const RunRecord& record = report.newest();
  const ComparedRun compared(record);
  const std::vector<ComparedResult>& results = compared.results();
  Json data = {{"verdict", name_of(report.verdict())},
               {"run", record.summary()},
               {"rows", Json::array()},
               {"findings", Json::array()},
               {"comparison", nullptr},
               {"fastest", find_fastest_launches(results)},
               {"searches", page_searches(record, results)},
               {"history", nullptr}};
  data["run"]["folder"] = record.folder().path.native();
  data["run"]["tally"] = format_counts(record.counts());
  record.for_each_decoded(
      [&](const CaseResult& result) { data["rows"].push_back(page_row(record.folder(), result)); });
  if (report.comparison()) {
    add_comparison(*report.comparison(), data);
  } else {
    for (const SlowGpu& gpu : find_slow_gpus(results, default_slower_limit)) {
      data["findings"].push_back(
          page_difference({Change::slow_gpu, gpu.slow, format_slow_gpu(gpu)}, gpu.slow->row));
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
