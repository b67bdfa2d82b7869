// Removes old builds from the kernel cache.
#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace gridrun {

struct PruneTally {
  std::uint64_t removed = 0;  // a source's builds under one set of options count as one
  std::uint64_t removed_bytes = 0;
  std::uint64_t kept = 0;
};

// Removes what has not been read or written for `seconds`, and nothing that gridrun did not make.
PruneTally prune_cache(const Path& cache, double seconds);

}  // namespace gridrun
