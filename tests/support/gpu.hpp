#pragma once

#include <gtest/gtest.h>

namespace gridrun::test {

bool has_gpu();
// Set by --require-gpu.
bool gpu_required();

}  // namespace gridrun::test

// Skips the test on a machine without a GPU, or fails it there under --require-gpu.
#define GRIDRUN_NEEDS_GPU()                                                       \
  if (!gridrun::test::has_gpu()) {                                                \
    ASSERT_FALSE(gridrun::test::gpu_required()) << "no GPU, and one is required"; \
    GTEST_SKIP() << "no GPU";                                                     \
  }
