#include "base/cgroup.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/launch_shape.hpp"
#include "base/system_files.hpp"

namespace gridrun {
namespace {

// This process's cgroup for `controller` and all its ancestors, since each one's limit binds.
std::vector<Path> cgroup_folders(const Path& root, std::string_view controller) {
  std::vector<Path> folders;
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = split(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    // The path is the rest of the line, and may hold colons of its own.
    const Path path = line.substr(fields[0].size() + fields[1].size() + 2);
    Path folder = root / "sys/fs/cgroup" / fields[1];
    folders.push_back(folder);
    for (const Path& part : path.relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  std::array<const char*, 2> reclaimable;
};
constexpr std::array memory_limits = {
    MemoryFiles{"memory.max", "memory.current", {"inactive_file ", "active_file "}},
    MemoryFiles{"memory.high", "memory.current", {"inactive_file ", "active_file "}},
    MemoryFiles{"memory.limit_in_bytes",
                "memory.usage_in_bytes",
                {"total_inactive_file ", "total_active_file "}}};

}  // namespace

unsigned cgroup_core_quota(const Path& root) {
  std::uint64_t cores = std::numeric_limits<unsigned>::max();
  for (const Path& folder : cgroup_folders(root, "cpu")) {
    std::string setting = labelled_text(folder / "cpu.max");
    if (setting.empty()) {
      setting = labelled_text(folder / "cpu.cfs_quota_us") + " " +
                labelled_text(folder / "cpu.cfs_period_us");
    }
    const auto quota = leading_number(setting);
    const auto period = leading_number(split(setting, ' ').back());
    if (quota && period) cores = std::min(cores, ceil_div(*quota, *period));
  }
  return cores;
}

std::uint64_t cgroup_memory_left(const Path& root) {
  std::uint64_t left = std::numeric_limits<std::uint64_t>::max();
  for (const Path& folder : cgroup_folders(root, "memory")) {
    for (const MemoryFiles& files : memory_limits) {
      const auto limit = labelled_number(folder / files.limit);
      if (!limit) continue;
      std::uint64_t used = labelled_number(folder / files.usage).value_or(0);
      for (const char* label : files.reclaimable) {
        used -= std::min(used, labelled_number(folder / "memory.stat", label).value_or(0));
      }
      left = std::min(left, *limit - std::min(*limit, used));
    }
  }
  return left;
}

}  // namespace gridrun
