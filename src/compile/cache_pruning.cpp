#include "compile/cache_pruning.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

namespace gridrun {

PruneTally prune_cache(const Path& cache, double seconds) {
  PruneTally tally;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(cache, absent)) {
    const std::string name = entry.path().filename();
    const bool is_digest =
        name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (!is_digest || !entry.is_directory() || entry.is_symlink()) continue;
    std::uint64_t bytes = 0;
    std::time_t used = 0;
    for (const Path& file : std::filesystem::recursive_directory_iterator(entry.path())) {
      struct stat facts{};
      if (lstat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
      bytes += facts.st_size;
      used = std::max({used, facts.st_atime, facts.st_mtime});
    }
    if (std::difftime(std::time(nullptr), used) < seconds) {
      ++tally.kept;
      continue;
    }
    std::filesystem::remove_all(entry.path());
    ++tally.removed;
    tally.removed_bytes += bytes;
  }
  return tally;
}

}  // namespace gridrun
