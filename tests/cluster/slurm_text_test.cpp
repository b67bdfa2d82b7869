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
  const auto nodes = parse_nodes(
      "a|big*|64|512000|gpu:a100:4(S:0,1),gpu:t4:2,tmp:9G|mixed\nb|small|8|1|(null)|drained*\n");
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_EQ(nodes[0].gpus, 6U);
  EXPECT_EQ(nodes[0].partition, "big");
  EXPECT_TRUE(nodes[0].in_default_partition);
  EXPECT_EQ(nodes[1].gpus, 0U);
  EXPECT_FALSE(nodes[0].is_out_of_service());
  EXPECT_TRUE(nodes[1].is_out_of_service());
}

TEST(SlurmText, WhatANodeHoldsBackCannotBeAskedFor) {
  std::vector<ClusterNode> nodes =
      parse_nodes("a|p|64|9000||idle\nb|p|64|9000||idle\nc|p|8|70||idle");
  deduct_reserved(
      "NodeName=a CPUEfctv=60 CPUTot=64 CoreSpecCount=2 MemSpecLimit=1000\n"
      "NodeName=b CPUTot=64 CoreSpecCount=4 ThreadsPerCore=2\n",
      nodes);
  EXPECT_EQ(std::tuple(nodes[0].cpus, nodes[1].cpus, nodes[2].cpus), std::tuple(60, 56, 8));
  EXPECT_EQ(std::tuple(nodes[0].memory_mib, nodes[1].memory_mib), std::tuple(8000, 9000));
}

TEST(SlurmText, AHeldOrRequeuedJobIsNotRunning) {
  for (const char* const state :
       {"REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD", "REQUEUED", "CONFIGURING"}) {
    EXPECT_TRUE(QueueEntry{.state = state}.is_waiting()) << state;
  }
  EXPECT_FALSE(QueueEntry{.state = "RUNNING"}.is_waiting());
}

TEST(SlurmText, ClientsInheritNothingOfASurroundingJob) {
  EXPECT_THAT(client_environment({"SLURM_ARRAY_TASK_ID=3", "SLURM_CONF=c", "SLURM_MEM_PER_CPU=5",
                                  "SBATCH_ACCOUNT=a", "SQUEUE_STATES=R", "SLURM_UMASK=27"}),
              ElementsAre("SLURM_CONF=c", "SBATCH_ACCOUNT=a", "SLURM_UMASK=27"));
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

TEST(SbatchOptions, AnotherResourceKeepsTheGpu) {
  SbatchOptions options({{"gres", "gpu:1"}, {"cpus-per-task", "8"}});
  options.override_with(SbatchOptions({{"gres", "lscratch:10"}, {"tres-per-task", "cpu=4"}}));
  EXPECT_THAT(options.arguments(),
              ElementsAre("--tres-per-task=cpu=4", "--gres=gpu:1,lscratch:10"));
}

TEST(SbatchOptions, AFleetAsksForAllOfANodesGpusOfTheTypeGiven) {
  SbatchOptions typed({{"gres", "gpu:h100:1,tmp:9G"}, {"time", "5"}});
  typed.ask_for_gpus(4);
  EXPECT_EQ(typed.value("gres"), "gpu:h100:4,tmp:9G");
  SbatchOptions counted({{"gpus", "1"}, {"time", "5"}});
  counted.ask_for_gpus(8);
  EXPECT_THAT(counted.arguments(), ElementsAre("--time=5", "--gres=gpu:8"));
}

}  // namespace
}  // namespace gridrun
