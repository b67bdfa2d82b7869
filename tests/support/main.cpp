#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "support/gpu.hpp"
#include "support/stand_in_gpus.hpp"

#if GRIDRUN_WITH_GPU
#include <cuda_runtime_api.h>
#endif

namespace gridrun::test {

bool has_gpu() {
  int count = 0;
#if GRIDRUN_WITH_GPU
  if (cudaGetDeviceCount(&count) != cudaSuccess) return false;
#endif
  return count > 0;
}

bool gpu_required() {
  return std::ranges::count(testing::internal::GetArgvs(), "--require-gpu") > 0;
}

}  // namespace gridrun::test

int main(int argc, char** argv) {
  // A supervisor under test starts this program as its workers.
  if (argc == 4 && std::string_view(argv[1]) == "worker")
    gridrun::test::run_stand_in_worker(argv[2], argv[3]);
  setenv("RC_PARAMS", "seed=20240229 max_success=300",
         0);  // RapidCheck: the same examples on every run
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
