// How a whole program hands its report to gridrun.
#pragma once

#include <nlohmann/json.hpp>

#include "device/cpu/runtime/interpreter.hpp"

namespace gridrun::ptx {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Party, file, line, action)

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, findings, cannot_run, failed_launch, failed_calls,
                                   launches, thread_instructions)

}  // namespace gridrun::runtime
