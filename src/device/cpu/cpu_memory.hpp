// The CPU device's memory: one stretch of the host's, kept from case to case.
#pragma once

#include <deque>

#include "array/host_array.hpp"
#include "case/device.hpp"

namespace gridrun {

class CpuCopyStream : public CopyStream {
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

class CpuMemory : public Memory {
 public:
  CpuMemory();

  std::vector<Bytes> allocate(std::span<const std::uint64_t> sizes, bool exact) override;
  std::shared_ptr<std::byte> allocate_spare(std::uint64_t bytes) override;
  std::uint64_t free_bytes(std::uint64_t enough) override;
  CopyStream& stream(unsigned thread) override { return streams_.at(thread); }
  std::optional<std::uint64_t> first_difference(const std::byte* left, const std::byte* right,
                                                std::uint64_t bytes) override;
  void mark(std::span<const Marking> markings) override;
  const std::byte* first_changed(std::span<const Marking> markings) override;

  // Takes the case's blocks out of every core's caches.
  void flush_cache() const;

 private:
  HostMemory arena_;
  Bytes in_use_;
  std::deque<CpuCopyStream> streams_;
};

}  // namespace gridrun
