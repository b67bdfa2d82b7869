#include "execute/hardware_test.hpp"

#include "support/faults.hpp"

namespace gridrun::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// A device's own, with one bit of its last word stuck at 1.
class StuckBit : public TestMemory {
 public:
  explicit StuckBit(Device& device)
      : stream_(device.memory().stream(0)), sound_(device.test_memory()) {}

  Bytes allocate(MemoryPlace place, std::uint64_t bytes) override {
    // A block of its own stands in for a peer's, which one GPU does not have.
    return sound_->allocate(place == MemoryPlace::peer ? MemoryPlace::device : place, bytes);
  }
  double write(MemoryPlace place, Bytes block, WordPattern pattern) override {
    return sound_->write(place, block, pattern);
  }
  PatternCheck check(MemoryPlace place, ConstBytes block, WordPattern pattern) override {
    auto* const last = const_cast<std::byte*>(&block.back());
    const std::byte stuck = stream_.fetch(last, 1)[0] | std::byte{0x10};
    stream_.copy(last, &stuck, 1);
    stream_.wait();
    return sound_->check(place, block, pattern);
  }
  double copy(Bytes to, ConstBytes from) override { return sound_->copy(to, from); }

 private:
  CopyStream& stream_;
  std::unique_ptr<TestMemory> sound_;
};

class HardwareFault : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(HardwareFault);

TEST_P(HardwareFault, OneBitInTheLastPageIsNamedWithItsAddress) {
  const std::unique_ptr<Device> device = GetParam() ? open_gpu(0) : open_cpu();
  for (const char* const job :
       {"op: memory_test, params: {fraction: 0.0005}", "op: copy, shape: 4100",
        "op: copy, shape: 4100, params: {path: to_host}",
        "op: copy, shape: 4100, params: {path: peer}"}) {
    const Case spec = case_of(fmt::format("{{{}}}", job));
    const std::uint64_t bytes = bytes_to_test(std::get<HardwareTest>(spec.program.code), *device);
    StuckBit memory(*device);
    WorkerState worker;
    CaseResult result;
    run_hardware_test(spec, bytes, memory, worker, result);
    EXPECT_THAT(result.message(),
                AllOf(StartsWith("1 word wrong in pass 1"), HasSubstr("at address 0x"),
                      HasSubstr(fmt::format(" {} bytes into", bytes - 8)),
                      HasSubstr("the bits that differ are 0x1000000000000000")));
  }
}

TEST_P(HardwareFault, OneBitOfATensorResultAfterAThousandGoodLaunches) {
  const Fault late =
      in_launches([](int number) { return number == 1010; }, flipped_bit(output_c, 77));
  const Json result = run("{op: matmul, dtype: bf16, shape: 16, soak: 10m}", late);
  EXPECT_EQ(result["reason"], "unstable");
  EXPECT_GT(result["soak"]["launches"], 1000);
}

}  // namespace
}  // namespace gridrun::test
