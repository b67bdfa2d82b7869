// How a whole program hands its report to gridrun.
#pragma once

#include <nlohmann/json.hpp>

#include "device/cpu/runtime/interpreter.hpp"

namespace gridrun::ptx {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Party, file, line, action)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unsupported, at, message)

inline void to_json(nlohmann::json& json, const Finding& finding) {
  json = {{"kind", finding.kind}, {"message", finding.message}, {"at", finding.at}};
  if (finding.other) json["other"] = *finding.other;
}

inline void from_json(const nlohmann::json& json, Finding& finding) {
  finding = {json.at("kind"), json.at("message"), json.at("at")};
  if (json.contains("other")) finding.other = json["other"].get<Party>();
}

}  // namespace gridrun::ptx

namespace gridrun::runtime {

inline void to_json(nlohmann::json& json, const Report& report) {
  json = {{"findings", report.findings},
          {"failed_launch", report.failed_launch},
          {"failed_calls", report.failed_calls},
          {"in_long_launch", report.in_long_launch},
          {"seconds_in_kernels", report.seconds_in_kernels},
          {"thread_instructions", report.thread_instructions}};
  if (report.cannot_run) json["cannot_run"] = *report.cannot_run;
}

inline void from_json(const nlohmann::json& json, Report& report) {
  json.at("findings").get_to(report.findings);
  json.at("failed_launch").get_to(report.failed_launch);
  json.at("failed_calls").get_to(report.failed_calls);
  json.at("in_long_launch").get_to(report.in_long_launch);
  json.at("seconds_in_kernels").get_to(report.seconds_in_kernels);
  if (json.contains("cannot_run")) report.cannot_run = json["cannot_run"].get<ptx::Unsupported>();
}

}  // namespace gridrun::runtime
