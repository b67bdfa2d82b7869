#include <algorithm>
#include <deque>

#include "array/host_array.hpp"
#include "base/host.hpp"
#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "device/device.hpp"

namespace gridrun {
namespace {

class CpuChannel : public Channel {
 public:
  Bytes staging() override { return staging_.bytes(); }
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    std::copy_n(from, bytes, to);
  }
  void fill(std::byte* to, std::byte value, std::size_t bytes) override {
    std::fill_n(to, bytes, value);
  }
  void wait() override {}

 private:
  HostMemory staging_{staging_bytes};
};

class CpuDevice : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::vector<std::byte*> allocate(std::span<const std::uint64_t> sizes, bool) override {
    const std::vector<std::uint64_t> offsets = arena_offsets(sizes);
    if (offsets.back() > arena_.bytes().size()) {
      arena_ = {};
      arena_ = HostMemory(offsets.back());
    }
    std::vector<std::byte*> blocks(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) blocks[i] = arena_.bytes().data() + offsets[i];
    return blocks;
  }

  std::optional<std::uint64_t> shortage(std::uint64_t wanted) override {
    // Small cases skip the look at /proc. Large ones start afresh, to leave the host its memory.
    if (wanted < (16 << 20)) return std::nullopt;
    arena_ = {};
    const std::uint64_t available = available_host_memory();
    return wanted > available ? std::optional(available) : std::nullopt;
  }

  Channel& channel(unsigned thread) override { return channels_.at(thread); }

  double run_timed(const std::function<void()>& launch) override {
    const Stopwatch stopwatch;
    launch();
    return stopwatch.seconds() * 1e3;
  }

  void flush_cache() override {}

  std::optional<std::uint64_t> first_difference(const std::byte* left, const std::byte* right,
                                                std::uint64_t bytes) override {
    if (std::equal(left, left + bytes, right)) return std::nullopt;
    return std::mismatch(left, left + bytes, right).first - left;
  }

 private:
  DeviceInfo info_{.name = cpu_name()};
  HostMemory arena_;
  std::deque<CpuChannel> channels_{thread_count()};
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace gridrun
