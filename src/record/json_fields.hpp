// Fields that a record may lack. One that is absent and one that is null mean the same.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

namespace gridrun {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

inline const Json* find_field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

// Both leave `value` as it is without the field.
template <class T>
void read_field(const Json& object, const char* key, T& value) {
  if (const Json* const field = find_field(object, key)) field->get_to(value);
}

template <class T>
void read_field(const Json& object, const char* key, std::optional<T>& value) {
  if (const Json* const field = find_field(object, key)) field->get_to(value.emplace());
}

}  // namespace gridrun
