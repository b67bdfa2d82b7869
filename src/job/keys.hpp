// Every key of a job file, a row each. The readers take their lists of keys from here, and
// `gridrun keys` prints the same rows as docs/keys.md and as the JSON Schema for editors.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gridrun {

// A map of a job file whose keys are gridrun's own.
enum class Section : std::uint8_t {
  top,
  node,
  job,
  sizes,
  input,
  output,
  expectation,
  launch,
  verify,
  timing,
  range,
  tune,
  baseline,
  kernel,
  work,
  reference,
  program,
  outcome,
  limit,
};

struct SectionInfo {
  std::string_view name;  // in the schema, and in a key's `form`
  std::string_view title;
  std::string_view link;  // to the part of the manual that explains it
};

enum class KeyUse : std::uint8_t {
  any_job,
  own_kernel,  // not for a built-in
  source,      // of an input's values, which has at most one
};

struct JobKey {
  Section section;
  std::string_view name;
  // What it takes: alternatives between '|'. Each is a section, one of the forms in
  // job/schema.cpp, "{X}" for a map of X by the user's names, or "'word'".
  std::string_view form;
  std::string_view help;
  std::string_view by_default;
  KeyUse use = KeyUse::any_job;
};

std::span<const SectionInfo> sections();
std::span<const JobKey> all_keys();

Words keys_of(Section section);
// Without those that only a job with its own kernel has.
Words builtin_keys_of(Section section);
Words source_keys();

// The manual's page of keys.
std::string format_key_tables();

}  // namespace gridrun
