#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/launch_shape.hpp"

namespace gridrun {

// Keeps keys in the order written, for people who read records.
using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, as compiler logs and file names may have, become U+FFFD.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// For text from a file: not an object if it is no JSON, or is nested deeper than any record, which
// copying it would need too much stack for. Values below `kept_depth` are skipped, for speed.
inline Json parse_record(std::string_view text, int kept_depth = 100) {
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t, Json&) {
    too_deep |= depth >= 100;
    return depth <= kept_depth;
  };
  Json record = Json::parse(text, keep, false);
  if (too_deep) record = nullptr;
  return record;
}

inline void to_json(Json& json, const Dim3& size) { json = {size.x, size.y, size.z}; }

}  // namespace gridrun
