#if GRIDRUN_WITH_GPU

#include <fmt/format.h>

#include <atomic>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "device/cuda_handles.hpp"
#include "device/gpu_list.hpp"
#include "kernels/harness.hpp"

namespace gridrun {
namespace {

void select_gpu(int index) { check_cuda(cudaSetDevice(index), "selecting the GPU"); }

class GpuChannel : public Channel {
 public:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  Bytes staging() override { return {staging_.get(), staging_bytes}; }
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copying");
  }
  void fill(std::byte* to, std::byte value, std::size_t bytes) override {
    check_cuda(cudaMemsetAsync(to, static_cast<int>(value), bytes, stream()), "filling memory");
  }
  void wait() override { check_cuda(cudaStreamSynchronize(stream()), "copying"); }

 private:
  GpuStream stream_ = create_stream();
  PinnedMemory staging_ = allocate_pinned_memory(staging_bytes);
};

class GpuDevice : public Device {
 public:
  explicit GpuDevice(DeviceInfo info) : info_(std::move(info)) {
    channels_[0] = std::make_unique<GpuChannel>();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::vector<std::byte*> allocate(std::span<const std::uint64_t> sizes, bool separate) override {
    select_gpu(info_.index);
    std::vector<std::byte*> blocks;
    separate_blocks_.clear();
    if (separate) {
      for (const std::uint64_t size : sizes) {
        blocks.push_back(separate_blocks_.emplace_back(allocate_gpu_memory(size)).get());
      }
      return blocks;
    }
    const std::vector<std::uint64_t> offsets = arena_offsets(sizes);
    if (offsets.back() > arena_bytes_) {
      // The driver hands out 2 MiB pages anyway; asking for whole ones spares small sweeps from
      // allocating for every case.
      constexpr std::uint64_t page = 2 << 20;
      arena_.reset();
      arena_bytes_ = 0;
      arena_ = allocate_gpu_memory(ceil_div(offsets.back(), page) * page);
      arena_bytes_ = ceil_div(offsets.back(), page) * page;
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) blocks.push_back(arena_.get() + offsets[i]);
    return blocks;
  }

  std::optional<std::uint64_t> shortage(std::uint64_t wanted) override {
    select_gpu(info_.index);
    if (wanted <= arena_bytes_) return std::nullopt;
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return wanted > free + arena_bytes_ ? std::optional(free + arena_bytes_) : std::nullopt;
  }

  Channel& channel(unsigned thread) override {
    select_gpu(info_.index);
    if (!channels_.at(thread)) channels_[thread] = std::make_unique<GpuChannel>();
    return *channels_[thread];
  }

  [[nodiscard]] Queue queue() const override { return {channels_[0]->stream()}; }

  double run_timed(const std::function<void()>& launch) override {
    const Queue queue = this->queue();
    auto* const gate = reinterpret_cast<volatile unsigned*>(gate_.get());
    *gate = 0;
    launch_gate(queue, gate);
    check_cuda(cudaEventRecord(start_.get(), queue.stream), "starting the timer");
    launch();
    check_cuda(cudaEventRecord(stop_.get(), queue.stream), "running the kernel");
    *gate = 1;
    check_cuda(cudaStreamSynchronize(queue.stream), "running the kernel");
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the timer");
    return milliseconds;
  }

  void flush_cache() override {
    if (!cache_filler_) cache_filler_ = allocate_gpu_memory(info_.l2_bytes);
    channels_[0]->fill(cache_filler_.get(), std::byte{0}, info_.l2_bytes);
  }

  std::optional<std::uint64_t> first_difference(const std::byte* left, const std::byte* right,
                                                std::uint64_t bytes) override {
    if (!difference_) difference_ = allocate_gpu_memory(sizeof(std::uint64_t));
    GpuChannel& channel = *channels_[0];
    channel.fill(difference_.get(), std::byte{0xff}, sizeof(std::uint64_t));
    launch_find_difference(queue(), left, right, bytes,
                           reinterpret_cast<unsigned long long*>(difference_.get()));
    const std::uint64_t offset =
        elements_of<std::uint64_t>(channel.fetch(difference_.get(), sizeof(std::uint64_t)))[0];
    return offset < bytes ? std::optional(offset) : std::nullopt;
  }

 private:
  DeviceInfo info_;
  std::vector<std::unique_ptr<GpuChannel>> channels_{thread_count()};
  GpuEvent start_ = create_event();
  GpuEvent stop_ = create_event();
  PinnedMemory gate_ = allocate_pinned_memory(sizeof(unsigned));
  GpuMemory arena_;
  std::uint64_t arena_bytes_ = 0;
  std::vector<GpuMemory> separate_blocks_;
  GpuMemory cache_filler_;
  GpuMemory difference_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int index) {
  const int count = count_gpus();
  if (index >= count) {
    throw MachineFailure(fmt::format("there is no gpu:{}: this process sees {}, numbered from 0",
                                     index, counted(count, "GPU")));
  }
  try {
    select_gpu(index);
    return std::make_unique<GpuDevice>(describe_gpu(index));
  } catch (const CaseFailure& failure) {
    throw MachineFailure(fmt::format("gpu:{} does not work: {}", index, failure.what()));
  }
}

}  // namespace gridrun

#endif
