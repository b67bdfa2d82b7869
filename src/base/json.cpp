#include "base/json.hpp"

namespace gridrun {

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(std::string_view text) { return parse_json(to_text(text)); }

Json parse_json(std::string_view text) { return Json::parse(text); }

Json parse_record(std::string_view text, int kept_depth) {
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t, Json&) {
    too_deep |= depth >= 100;
    return depth <= kept_depth;
  };
  Json record = Json::parse(text, keep, false);
  if (too_deep) record = nullptr;
  return record;
}

}  // namespace gridrun
