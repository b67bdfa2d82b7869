#include "base/cgroup.hpp"

#include <limits>

#include "support/scratch.hpp"

namespace gridrun::test {
namespace {

TEST(Cgroup, APathMayHoldColons) {
  Scratch root;
  root.write("proc/self/cgroup", "0::/pods.slice:cri:a1/job\n");
  root.write("sys/fs/cgroup/pods.slice:cri:a1/job/memory.max", "1000\n");
  root.write("sys/fs/cgroup/pods.slice:cri:a1/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_memory_left(root.folder()), 1000);
  EXPECT_EQ(cgroup_core_quota(root.folder()), 3);
}

TEST(Cgroup, TheTightestOfMaxAndHighBindsAndCachedFilesAreFree) {
  Scratch root;
  root.write("proc/self/cgroup", "0::/user/job\n");
  root.write("sys/fs/cgroup/user/job/memory.max", "max\n");
  root.write("sys/fs/cgroup/user/job/memory.high", "max\n");
  EXPECT_EQ(cgroup_memory_left(root.folder()), std::numeric_limits<std::uint64_t>::max());
  root.write("sys/fs/cgroup/user/job/memory.max", "9000\n");
  root.write("sys/fs/cgroup/user/memory.high", "5000\n");
  root.write("sys/fs/cgroup/user/memory.current", "700\n");
  root.write("sys/fs/cgroup/user/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(cgroup_memory_left(root.folder()), 4600);
}

TEST(Cgroup, VersionOneHasAFolderForEachController) {
  Scratch root;
  root.write("proc/self/cgroup", "4:memory:/a:b\n3:cpu,cpuacct:/c\n");
  root.write("sys/fs/cgroup/memory/a:b/memory.limit_in_bytes", "800\n");
  root.write("sys/fs/cgroup/memory/a:b/memory.usage_in_bytes", "300\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/c/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/c/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_memory_left(root.folder()), 500);
  EXPECT_EQ(cgroup_core_quota(root.folder()), 2);
}

}  // namespace
}  // namespace gridrun::test
