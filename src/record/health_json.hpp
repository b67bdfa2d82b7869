// The JSON of what the driver said of a node, which journals keep, and of the verdicts on it.
#pragma once

#include "base/json.hpp"
#include "case/gpu_state.hpp"
#include "health/health.hpp"

namespace gridrun {

void to_json(Json& json, const NodeState& state);
void from_json(const Json& json, NodeState& state);
void to_json(Json& json, const NodeWatch& watch);
void from_json(const Json& json, NodeWatch& watch);

void to_json(Json& json, const NodeHealth& node);

}  // namespace gridrun
