#include <gmock/gmock.h>

#include "cluster/deadline.hpp"
#include "cluster/host_list.hpp"

namespace gridrun {
namespace {

using testing::ElementsAre;

TEST(HostList, KeepsOrderAndPaddingAndDropsRepeats) {
  EXPECT_THAT(expand_host_list("g[09-10,7],r[1-2]n[1,3],g7"),
              ElementsAre("g09", "g10", "g7", "r1n1", "r1n3", "r2n1", "r2n3"));
}

TEST(HostList, FormatsRanges) { EXPECT_EQ(format_ranges({0, 1, 2, 5, 7, 8}), "0-2,5,7-8"); }

TEST(SlurmText, JobIdMayNameItsCluster) {
  EXPECT_EQ(parse_job_id("9\n").number, "9");
  const JobId id = parse_job_id("a site's notice\n9;west\n");
  EXPECT_EQ(id.number, "9");
  EXPECT_EQ(id.cluster, "west");
  EXPECT_THROW(parse_job_id(""), MachineFailure);
}

TEST(SlurmText, CountsGpusOfEveryType) {
  const auto nodes =
      parse_nodes("a|big*|64|512000|gpu:a100:4(S:0,1),gpu:t4:2,tmp:9G\nb|small|8|1|(null)\n");
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_EQ(nodes[0].gpus, 6U);
  EXPECT_EQ(nodes[0].partition, "big");
  EXPECT_TRUE(nodes[0].in_default_partition);
  EXPECT_EQ(nodes[1].gpus, 0U);
}

TEST(SlurmText, ClientsInheritNothingOfASurroundingJob) {
  EXPECT_THAT(client_environment({"SLURM_ARRAY_TASK_ID=3", "SLURM_CONF=c", "SLURM_MEM_PER_CPU=5",
                                  "SBATCH_ACCOUNT=a", "SQUEUE_STATES=R", "PATH=p"}),
              ElementsAre("SLURM_CONF=c", "SBATCH_ACCOUNT=a", "PATH=p"));
}

TEST(SlurmText, Deadlines) {
  EXPECT_EQ(parse_deadline("90"), 90U);
  EXPECT_EQ(parse_deadline("2h"), 7200U);
  EXPECT_EQ(parse_deadline("now+30minutes"), 1800U);
  EXPECT_THROW(parse_deadline("0s"), BadInput);
}

TEST(SbatchOptions, ALaterWayToAskReplacesAnEarlierOne) {
  SbatchOptions options({{"gres", "gpu:1"}, {"mem", "1G"}, {"requeue", {}}, {"time", "5"}});
  const std::vector<std::string> typed = {"-G2", "--mem-per-cpu", "2G", "--no-requeue", "-Hpa b"};
  options.override_with(SbatchOptions::parse(typed));
  EXPECT_THAT(options.arguments(), ElementsAre("--time=5", "--gpus=2", "--mem-per-cpu=2G",
                                               "--no-requeue", "--hold", "--partition=a b"));
}

}  // namespace
}  // namespace gridrun
