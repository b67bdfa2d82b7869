#include "record/measurement_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "record/json_fields.hpp"

namespace gridrun {
namespace {

double rounded_to(double steps_per_unit, double value) {
  return std::round(value * steps_per_unit) / steps_per_unit;
}

constexpr auto rate_fields = std::to_array<std::pair<const char*, std::optional<double> Rates::*>>({
    {"gb_per_s", &Rates::gb_per_s},
    {"tflop_per_s", &Rates::tflop_per_s},
    {"upload_gb_per_s", &Rates::upload_gb_per_s},
    {"download_gb_per_s", &Rates::download_gb_per_s},
});

void read_state(const Json& json, Telemetry& state) {
  read_field(json, "sm_clock_mhz", state.sm_clock_mhz);
  read_field(json, "memory_clock_mhz", state.memory_clock_mhz);
  read_field(json, "temperature_c", state.temperature_c);
  read_field(json, "power_w", state.power_w);
  read_field(json, "ecc_corrected", state.ecc_corrected);
  read_field(json, "ecc_uncorrected", state.ecc_uncorrected);
  read_field(json, "throttle_reasons", state.throttle_reasons);
}

Json window_json(const SoakWindow& window) {
  Json json = {{"seconds", rounded_to(1e3, window.seconds)},
               {"launches", window.launches},
               {"kernel_ms", window.kernel_ms}};
  if (window.state.sm_clock_mhz) json["sm_clock_mhz"] = *window.state.sm_clock_mhz;
  if (window.state.temperature_c) json["temperature_c"] = *window.state.temperature_c;
  if (window.state.power_w) json["power_w"] = *window.state.power_w;
  return json;
}

}  // namespace

Json rounded_figure(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return nullptr;
  if (*value >= 1e3) return std::round(*value);
  return std::strtod(fmt::format("{:.4g}", *value).c_str(), nullptr);
}

void to_json(Json& json, const DeviceIdentity& device) {
  json = {{"kind", device.kind}, {"name", device.name}, {"uuid", or_null(device.uuid)}};
  if (device.index) json["index"] = *device.index;
}

void from_json(const Json& json, DeviceIdentity& device) {
  read_field(json, "kind", device.kind);
  read_field(json, "name", device.name);
  read_field(json, "uuid", device.uuid);
  read_field(json, "index", device.index);
}

void to_json(Json& json, const LaunchShape& shape) {
  json = {{"grid", shape.grid}, {"block", shape.block}, {"shared", shape.shared_bytes}};
}

void from_json(const Json& json, LaunchShape& shape) {
  const auto dim3_of = [](const Json& sizes) {
    return Dim3{sizes.at(0), sizes.at(1), sizes.at(2)};
  };
  shape = {dim3_of(json.at("grid")), dim3_of(json.at("block"))};
  read_field(json, "shared", shape.shared_bytes);
}

void to_json(Json& json, const WrongElements& wrong) {
  Json first = Json::array();
  for (const auto& [index, got, wanted] : wrong.first) {
    first.push_back({{"index", index}, {"got", got}, {"wanted", wanted}});
  }
  json = {
      {"count", wrong.count},
      {"first", first},
      {"map", {{"rows", wrong.map_rows}, {"columns", wrong.map_columns}, {"counts", wrong.map}}}};
}

void from_json(const Json& json, WrongElements& wrong) {
  const Json& map = json.at("map");
  wrong = {json.at("count"), {}, map.at("rows"), map.at("columns"), map.at("counts")};
  for (const Json& example : json.at("first")) {
    wrong.first.push_back({example.at("index"), example.at("got"), example.at("wanted")});
  }
}

void to_json(Json& json, const TimingSummary& timing) {
  json = {{"median", rounded_to(1e6, timing.median)},
          {"min", rounded_to(1e6, timing.min)},
          {"samples", timing.samples}};
  if (timing.samples > 1) {
    json["q1"] = rounded_to(1e6, timing.lower_quartile);
    json["q3"] = rounded_to(1e6, timing.upper_quartile);
    json["spread"] = rounded_to(1e6, timing.spread);
  }
}

void from_json(const Json& json, TimingSummary& timing) {
  const double median = json.at("median");
  timing = {median,
            json.value("min", median),
            json.value("q1", median),
            json.value("q3", median),
            json.value("spread", 0.0),
            json.at("samples")};
}

void to_json(Json& json, const TelemetrySummary& telemetry) {
  const Telemetry& last = telemetry.last;
  json = {{"sm_clock_mhz", or_null(last.sm_clock_mhz)},
          {"memory_clock_mhz", or_null(last.memory_clock_mhz)},
          {"temperature_c", or_null(last.temperature_c)},
          {"power_w", or_null(last.power_w)},
          {"throttled", telemetry.throttled},
          {"throttle_reasons", last.throttle_reasons},
          {"ecc_corrected", or_null(last.ecc_corrected)},
          {"ecc_uncorrected", or_null(last.ecc_uncorrected)},
          {"new_ecc_corrected", or_null(telemetry.new_ecc_corrected)},
          {"new_ecc_uncorrected", or_null(telemetry.new_ecc_uncorrected)}};
}

void from_json(const Json& json, TelemetrySummary& telemetry) {
  read_state(json, telemetry.last);
  read_field(json, "throttled", telemetry.throttled);
  read_field(json, "new_ecc_corrected", telemetry.new_ecc_corrected);
  read_field(json, "new_ecc_uncorrected", telemetry.new_ecc_uncorrected);
}

void to_json(Json& json, const SoakSummary& soak) {
  json = {{"seconds", soak.seconds}, {"launches", soak.launches},
          {"busy", soak.busy},       {"within_tolerance", soak.within_tolerance},
          {"difference", nullptr},   {"series", Json::array()}};
  if (const auto& difference = soak.difference) {
    json["difference"] = {{"launch", difference->launch},
                          {"buffer", difference->buffer},
                          {"index", difference->index},
                          {"got_bits", fmt::format("{:#x}", difference->got_bits)},
                          {"want_bits", fmt::format("{:#x}", difference->want_bits)}};
  }
  for (const SoakWindow& window : soak.series) json["series"].push_back(window_json(window));
}

void from_json(const Json& json, SoakSummary& soak) {
  soak = {json.at("seconds"), json.at("launches")};
  read_field(json, "busy", soak.busy);
  read_field(json, "within_tolerance", soak.within_tolerance);
  if (const Json* const found = find_field(json, "difference")) {
    const auto bits = [&](const char* key) {
      return std::strtoull(found->at(key).get<std::string>().c_str(), nullptr, 16);
    };
    soak.difference = {found->at("launch"), found->at("buffer"), found->at("index"),
                       bits("got_bits"), bits("want_bits")};
  }
  for (const Json& point : json.at("series")) {
    soak.series.push_back({point.at("seconds"), point.at("launches"), point.at("kernel_ms")});
    read_state(point, soak.series.back().state);
  }
}

void write_measurements(const Measurements& measured, Json& result) {
  if (const auto& resources = measured.resources) {
    result["kernel"] = {{"registers", resources->registers},
                        {"spill_bytes", or_null(resources->spill_bytes)},
                        {"local_bytes", resources->local_bytes},
                        {"static_shared_bytes", resources->static_shared_bytes}};
  }
  if (measured.soak) result["soak"] = *measured.soak;
  if (!measured.cache.empty()) result["cache"] = measured.cache;
  if (measured.soak || !measured.cache.empty()) result["telemetry"] = or_null(measured.telemetry);
  if (measured.kernel_ms) {
    for (const auto& [key, rate] : rate_fields) {
      result["rates"][key] = rounded_figure(measured.rates.*rate);
    }
  }
  for (const auto& [name, value] : measured.metrics) result["metrics"][name] = value;
  for (const auto& [stage, milliseconds] : measured.stage_ms) {
    result["stage_ms"][stage] = rounded_to(1e3, milliseconds);
  }
}

Measurements read_measurements(const Json& result) {
  Measurements measured;
  read_field(result, "kernel_ms", measured.kernel_ms);
  read_field(result, "soak", measured.soak);
  read_field(result, "cache", measured.cache);
  read_field(result, "telemetry", measured.telemetry);
  if (const Json* const kernel = find_field(result, "kernel")) {
    measured.resources = {kernel->at("registers"), kernel->at("static_shared_bytes"),
                          kernel->at("local_bytes")};
    read_field(*kernel, "spill_bytes", measured.resources->spill_bytes);
  }
  if (const Json* const rates = find_field(result, "rates")) {
    for (const auto& [key, rate] : rate_fields) read_field(*rates, key, measured.rates.*rate);
  }
  if (const Json* const metrics = find_field(result, "metrics")) {
    for (const auto& [name, value] : metrics->items()) measured.metrics.emplace_back(name, value);
  }
  if (const Json* const stages = find_field(result, "stage_ms")) {
    for (const auto& [stage, milliseconds] : stages->items()) {
      measured.stage_ms.emplace_back(stage, milliseconds);
    }
  }
  return measured;
}

}  // namespace gridrun
