// Drafts a job from the signature of a user's kernel or launcher.
#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace gridrun {

// The text of a job file that names `file` as it is written here. `name` may be left out if the
// file has one kernel. Throws BadInput.
std::string draft_job(const Path& file, const std::optional<std::string>& name);

}  // namespace gridrun
