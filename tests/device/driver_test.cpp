#include "device/driver.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace gridrun::test {
namespace {

TEST(Driver, RunsEveryToolkitOfItsMajorVersionAndBefore) {
  EXPECT_NO_THROW((Driver{"525.60.13", 12000}.require_for_nvcc("12.9.86")));
  EXPECT_NO_THROW((Driver{"580.65.06", 13000}.require_for_gridrun("12.6")));
}

TEST(Driver, IsNotBlamedWhenAVersionIsUnknown) {
  EXPECT_NO_THROW((Driver{"525.60.13", 12000}.require_for_nvcc("unknown")));
  EXPECT_NO_THROW(Driver{}.require_for_nvcc("13.0.88"));
}

TEST(Driver, TooOldForTheUsersNvccNamesBothVersionsAndTheRemedies) {
  const auto require = [] { Driver{"535.104.05", 12020}.require_for_nvcc("13.0.88"); };
  EXPECT_THAT(require,
              testing::ThrowsMessage<MachineFailure>(testing::AllOf(
                  testing::HasSubstr("535.104.05 (CUDA 12.2)"), testing::HasSubstr("CUDA 13.0.88"),
                  testing::HasSubstr("driver 580"), testing::HasSubstr("nvcc of CUDA 12"))));
}

}  // namespace
}  // namespace gridrun::test
