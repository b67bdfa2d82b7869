#include "base/host.hpp"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <limits>
#include <sstream>

#include "base/launch_shape.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

// What follows `label` on the first line that starts with it.
std::string labelled_text(const Path& file, std::string_view label = "") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
  }
  return "";
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> labelled_number(const Path& file, std::string_view label = "") {
  return leading_number(labelled_text(file, label));
}

// This process's cgroup for `controller` and all its ancestors, since each one's limit binds.
std::vector<Path> cgroup_folders(std::string_view controller) {
  std::vector<Path> folders;
  std::ifstream stream("/proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = split(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    Path folder = Path("/sys/fs/cgroup") / fields[1];
    folders.push_back(folder);
    for (const Path& part : Path(fields[2]).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  std::array<const char*, 2> reclaimable;
};
constexpr std::array cgroup_versions = {
    MemoryFiles{"memory.max", "memory.current", {"inactive_file ", "active_file "}},
    MemoryFiles{"memory.limit_in_bytes",
                "memory.usage_in_bytes",
                {"total_inactive_file ", "total_active_file "}}};

std::uint64_t remaining(std::uint64_t limit, std::uint64_t used) {
  return limit - std::min(limit, used);
}

}  // namespace

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string cpu_name() {
  const std::string text = labelled_text("/proc/cpuinfo", "model name");
  return text.empty() ? "CPU" : std::string(trim(text.substr(1)));
}

unsigned cgroup_cores() {
  std::uint64_t cores = std::numeric_limits<unsigned>::max();
  for (const Path& folder : cgroup_folders("cpu")) {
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

std::uint64_t available_host_memory() {
  const auto machine_kib = labelled_number("/proc/meminfo", "MemAvailable:");
  std::uint64_t available = machine_kib ? *machine_kib * 1024 : unlimited;
  for (const Path& folder : cgroup_folders("memory")) {
    for (const MemoryFiles& files : cgroup_versions) {
      const auto limit = labelled_number(folder / files.limit);
      if (!limit) continue;
      std::uint64_t used = labelled_number(folder / files.usage).value_or(0);
      for (const char* label : files.reclaimable) {
        used = remaining(used, labelled_number(folder / "memory.stat", label).value_or(0));
      }
      available = std::min(available, remaining(*limit, used));
    }
  }
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
    const std::uint64_t used = labelled_number("/proc/self/status", "VmSize:").value_or(0) * 1024;
    available = std::min(available, remaining(address_space.rlim_cur, used));
  }
  return available;
}

std::uint64_t out_of_memory_kills() {
  return labelled_number("/proc/vmstat", "oom_kill ").value_or(0);
}

std::optional<std::string> process_identity(int pid) {
  const std::string stat = labelled_text(Path("/proc") / std::to_string(pid) / "stat");
  if (stat.empty()) return std::nullopt;
  // The name in brackets may hold spaces. After it come the state and, 19 fields on, the start.
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 2), ' ');
  if (fields.size() < 20 || fields[0] == "Z") return std::nullopt;
  return labelled_text("/proc/sys/kernel/random/boot_id") + "/" + std::string(fields[19]);
}

std::uint64_t free_disk_space(const Path& path) {
  for (Path folder = std::filesystem::absolute(path);; folder = folder.parent_path()) {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(folder, error);
    if (!error) return space.available;
    if (!folder.has_relative_path()) return unlimited;
  }
}

}  // namespace gridrun
