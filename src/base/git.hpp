// Which commit of the user's own repository a file comes from.
#pragma once

#include "base/file.hpp"
#include "base/json.hpp"

namespace gridrun {

// {"commit", "dirty"}, where dirty means that a tracked file has changed. Null outside a
// repository, or if git is missing or slow.
Json git_state_of(const Path& file);

}  // namespace gridrun
