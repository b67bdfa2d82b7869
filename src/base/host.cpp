#include "base/host.hpp"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <limits>

#include "base/cgroup.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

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

unsigned cgroup_cores() { return cgroup_core_quota("/"); }

std::uint64_t available_host_memory() {
  const auto machine_kib = labelled_number("/proc/meminfo", "MemAvailable:");
  std::uint64_t available = cgroup_memory_left("/");
  if (machine_kib) available = std::min(available, *machine_kib * 1024);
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
