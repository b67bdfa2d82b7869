// The JSON type, and its reading and printing for text that may be damaged.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/launch_shape.hpp"

namespace gridrun {

// Keeps keys in the order written, for people who read records.
using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, as compiler logs and file names may have, become U+FFFD.
std::string to_text(const Json& json, int indent = -1);
// What `text` becomes in a record.
std::string as_utf8(std::string_view text);

// Throws Json::exception. Unlike Json::parse, it is compiled only once.
Json parse_json(std::string_view text);
// For text from a file: not an object if it is no JSON, or is nested deeper than any record, which
// copying it would need too much stack for. Values below `kept_depth` are skipped, for speed.
Json parse_record(std::string_view text, int kept_depth = 100);

inline void to_json(Json& json, const Dim3& size) { json = {size.x, size.y, size.z}; }

}  // namespace gridrun
