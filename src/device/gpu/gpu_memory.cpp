#include "device/gpu/gpu_memory.hpp"

#include "base/blocking_call.hpp"
#include "base/parallel.hpp"

namespace gridrun {
namespace {

std::uint64_t in_pages(std::uint64_t bytes) {
  return ceil_div(bytes, IsolatedBlock::page_bytes) * IsolatedBlock::page_bytes;
}

std::uint64_t unused_bytes(int gpu) {
  select_gpu(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

}  // namespace

void GpuCopyStream::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const BlockingCall call(BlockingStep::copying);
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle()), "copying");
}

void GpuCopyStream::fill(std::byte* to, std::byte value, std::size_t bytes) {
  const BlockingCall call(BlockingStep::copying);
  check_cuda(cudaMemsetAsync(to, static_cast<int>(value), bytes, handle()), "filling memory");
}

void GpuCopyStream::wait() {
  const BlockingCall call(BlockingStep::copying);
  check_cuda(cudaStreamSynchronize(handle()), "copying");
}

GpuMemory::GpuMemory(int gpu)
    : gpu_(gpu), streams_(thread_count()), found_(allocate_gpu_memory(sizeof(std::uint64_t))) {
  streams_[0] = std::make_unique<GpuCopyStream>();
  *reinterpret_cast<unsigned*>(any_found_.get()) = 1;  // so found_ is reset before its first use
}

std::vector<Bytes> GpuMemory::allocate(std::span<const std::uint64_t> sizes, bool exact) {
  const BlockingCall call(BlockingStep::allocating);
  select_gpu(gpu_);
  std::vector<Bytes> given;
  exact_blocks_.clear();
  if (exact) {
    for (const std::uint64_t size : sizes) {
      given.emplace_back(exact_blocks_.emplace_back(allocate_gpu_memory(size)).get(), size);
    }
    return given;
  }
  // Unmapping, unlike cudaFree, does not wait for what is queued.
  streams_[0]->wait();
  // All that does not fit goes first, to make room.
  blocks_.resize(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (blocks_[i] && blocks_[i]->bytes().size() != in_pages(sizes[i])) blocks_[i].reset();
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!blocks_[i]) blocks_[i] = std::make_unique<IsolatedBlock>(gpu_, in_pages(sizes[i]));
    given.push_back(blocks_[i]->bytes());
  }
  return given;
}

std::shared_ptr<std::byte> GpuMemory::allocate_spare(std::uint64_t bytes) {
  const BlockingCall call(BlockingStep::allocating);
  if (bytes == 0 || in_pages(bytes) > unused_bytes(gpu_) / spare_parts) return nullptr;
  const auto block = std::make_shared<IsolatedBlock>(gpu_, in_pages(bytes));
  return {block, block->bytes().data()};
}

std::uint64_t GpuMemory::free_bytes(std::uint64_t enough) {
  std::uint64_t held = 0;
  for (const auto& block : blocks_) held += block ? block->bytes().size() : 0;
  if (enough <= held) return held;
  const BlockingCall call(BlockingStep::allocating);
  return unused_bytes(gpu_) + held;
}

CopyStream& GpuMemory::stream(unsigned thread) {
  const BlockingCall call(BlockingStep::allocating);
  select_gpu(gpu_);
  if (!streams_.at(thread)) streams_[thread] = std::make_unique<GpuCopyStream>();
  return *streams_[thread];
}

std::uint64_t GpuMemory::least_found(const std::function<void(LeastFound)>& launch) {
  CopyStream& copies = stream(0);
  const BlockingCall call(BlockingStep::copying);
  const LeastFound found{reinterpret_cast<unsigned long long*>(found_.get()),
                         reinterpret_cast<volatile unsigned*>(any_found_.get())};
  if (*found.any != 0) copies.fill(found_.get(), std::byte{0xff}, sizeof(std::uint64_t));
  *found.any = 0;
  launch(found);
  copies.wait();
  if (*found.any == 0) return UINT64_MAX;
  return elements_of<std::uint64_t>(copies.fetch(found_.get(), sizeof(std::uint64_t)))[0];
}

std::optional<std::uint64_t> GpuMemory::first_difference(const std::byte* left,
                                                         const std::byte* right,
                                                         std::uint64_t bytes) {
  const std::uint64_t offset = least_found(
      [&](LeastFound found) { launch_find_difference(queue(), left, right, bytes, found); });
  return offset < bytes ? std::optional(offset) : std::nullopt;
}

std::vector<GpuMarking> GpuMemory::on_gpu(std::span<const Marking> markings) {
  CopyStream& copies = stream(0);
  const BlockingCall call(BlockingStep::allocating);
  std::vector<GpuMarking> all;
  for (const auto& [place, pattern, value] : markings) {
    GpuAllocation& copy = patterns_[pattern.data()];
    if (!copy && !pattern.empty()) {
      copy = allocate_gpu_memory(pattern.size());
      copies.copy(copy.get(), pattern.data(), pattern.size());
    }
    all.push_back({place.data(), place.size(), copy.get(), value});
  }
  return all;
}

void GpuMemory::mark(std::span<const Marking> markings) {
  const std::vector<GpuMarking> all = on_gpu(markings);
  const BlockingCall call(BlockingStep::copying);
  launch_mark(queue(), all);
}

const std::byte* GpuMemory::first_changed(std::span<const Marking> markings) {
  const std::vector<GpuMarking> all = on_gpu(markings);
  const std::uint64_t address =
      least_found([&](LeastFound found) { launch_find_changed(queue(), all, found); });
  return address == UINT64_MAX ? nullptr : std::bit_cast<const std::byte*>(address);
}

}  // namespace gridrun
