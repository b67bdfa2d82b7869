#include "record/limits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "base/text.hpp"
#include "record/result_json.hpp"

namespace gridrun {
namespace {

// A list's items go by their numbers.
const Json* part_of(const Json& json, std::string_view name) {
  if (json.is_object()) return json.contains(name) ? &json[name] : nullptr;
  std::size_t index = json.size();
  const char* const end = std::to_address(name.end());
  const bool is_number = std::from_chars(std::to_address(name.begin()), end, index).ptr == end;
  return json.is_array() && is_number && index < json.size() ? &json[index] : nullptr;
}

std::string absence_of(const Limit& limit, std::string_view part, const Json& parent) {
  std::vector<std::string_view> names;
  if (parent.is_object() && !parent.contains(part)) {
    for (const auto& [name, value] : parent.get_ref<const Json::object_t&>()) names.push_back(name);
  }
  const std::string hint = names.empty() ? "" : spelling_hint(part, names);
  return fmt::format("the result has no {}{}", shortened(limit.field, 100),
                     hint.ends_with('?') ? hint : "");
}

// Empty if the limit is kept.
std::string breach_of(const Limit& limit, const Json& result) {
  const Json* field = &result;
  for (const std::string_view part : split(limit.field, '.')) {
    const Json* const next = part_of(*field, part);
    if (!next || next->is_null()) return absence_of(limit, part, *field);
    field = next;
  }
  if (!field->is_number() && !field->is_boolean()) return limit.field + " is not a number";
  const double value =
      field->is_boolean() ? static_cast<double>(field->get<bool>()) : field->get<double>();
  if (limit.min && value < *limit.min)
    return fmt::format("{} is {}, below its min of {}", limit.field, value, *limit.min);
  if (limit.max && value > *limit.max)
    return fmt::format("{} is {}, above its max of {}", limit.field, value, *limit.max);
  return "";
}

}  // namespace

void apply_limits(std::span<const Limit> limits, CaseResult& result) {
  if (limits.empty() || !result.ran || result.failure) return;
  const Json json = parse_json(encode_result(result).text);
  std::vector<std::string> breaches;
  for (const Limit& limit : limits) {
    if (std::string breach = breach_of(limit, json); !breach.empty())
      breaches.push_back(std::move(breach));
  }
  if (!breaches.empty())
    result.failure = {Reason::limit, fmt::format("{}", fmt::join(breaches, "\n"))};
}

}  // namespace gridrun
