#include "record/health_json.hpp"

#include "record/json_fields.hpp"

namespace gridrun {
namespace {

constexpr auto driver_states = words("answered", "unreadable", "broken", "silent");

Json causes_json(const std::vector<Cause>& causes) {
  Json list = Json::array();
  for (const Cause& cause : causes) {
    list.push_back({{"code", cause.code},
                    {"verdict", name_of(cause.verdict)},
                    {"message", cause.message},
                    {"action", cause.action}});
  }
  return list;
}

}  // namespace

void to_json(Json& json, const NodeState& state) {
  json = {{"driver", driver_states.at(static_cast<std::size_t>(state.driver))},
          {"problem", state.problem},
          {"gpus", Json::array()}};
  for (const GpuState& gpu : state.gpus) {
    Json entry = {{"index", gpu.index},
                  {"uuid", gpu.uuid},
                  {"name", gpu.name},
                  {"lost", gpu.is_lost},
                  {"xids", gpu.xids}};
    for (const auto& [reading, value] : gpu.readings) {
      entry[reading_names.at(static_cast<std::size_t>(reading))] = value;
    }
    json["gpus"].push_back(std::move(entry));
  }
}

void from_json(const Json& json, NodeState& state) {
  for (std::size_t i = 0; i < driver_states.size(); ++i) {
    if (json.at("driver") == driver_states[i]) state.driver = static_cast<NodeState::Driver>(i);
  }
  state.problem = json.at("problem");
  for (const Json& entry : json.at("gpus")) {
    GpuState gpu{entry.at("index"), entry.at("uuid"), entry.at("name"), entry.at("lost")};
    read_field(entry, "xids", gpu.xids);
    for (std::size_t i = 0; i < reading_names.size(); ++i) {
      const auto value = entry.find(reading_names[i]);
      if (value != entry.end()) gpu.readings[static_cast<Reading>(i)] = *value;
    }
    state.gpus.push_back(std::move(gpu));
  }
}

void to_json(Json& json, const NodeWatch& watch) {
  json = {{"before", watch.before},
          {"after", or_null(watch.after)},
          {"seconds", watch.seconds},
          {"hides_gpus", watch.hides_gpus}};
}

void from_json(const Json& json, NodeWatch& watch) {
  json.at("before").get_to(watch.before);
  read_field(json, "after", watch.after);
  read_field(json, "seconds", watch.seconds);
  read_field(json, "hides_gpus", watch.hides_gpus);
}

void to_json(Json& json, const NodeHealth& node) {
  json = {{"node", node.node},
          {"verdict", name_of(node.verdict())},
          {"causes", causes_json(node.causes)},
          {"gpus", Json::array()}};
  for (const GpuHealth& gpu : node.gpus) {
    json["gpus"].push_back({{"index", or_null(gpu.index)},
                            {"uuid", or_null(gpu.uuid)},
                            {"name", or_null(gpu.name)},
                            {"verdict", name_of(gpu.verdict())},
                            {"causes", causes_json(gpu.causes)},
                            {"not_checked", gpu.not_checked}});
  }
}

}  // namespace gridrun
