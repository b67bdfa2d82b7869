// What `reproduce` and `compare` both ask of two records.
#pragma once

#include <map>
#include <string>

#include "case/result.hpp"

namespace gridrun {

// By the array's name.
using Digests = std::map<std::string, std::string>;

Digests digests_of(std::span<const ArrayRecord> arrays);
// The first array that differs, in words; nothing if none does. `noun` is "input" or "output".
std::string digest_change(const Digests& before, const Digests& now, std::string_view noun);

// [{"what", "before", "now"}] for each of version, GPU, driver and so on in which two run.json
// differ.
Json environment_changes(const Json& before, const Json& now);
std::string format_environment_changes(const Json& changes);

}  // namespace gridrun
