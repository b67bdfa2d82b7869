#pragma once

// The kernel tests' arrays on the GPU.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/cuda_check.hpp"

namespace gridrun::test {

// An array on the GPU between two fences of 0xff bytes, which in every float type are NaN. So a
// stray write shows in a fence, and a stray read spoils the result.
template <class T>
class FencedArray {
 public:
  // The elements start as 0xff bytes too.
  explicit FencedArray(std::size_t count) : bytes_(count * sizeof(T)) {
    void* allocated = nullptr;
    check_cuda(cudaMalloc(&allocated, bytes_ + (2 * fence_bytes)), "allocating");
    allocation_.reset(allocated);
    check_cuda(cudaMemset(allocated, fence_value, bytes_ + (2 * fence_bytes)), "filling");
  }

  explicit FencedArray(const std::vector<T>& values) : FencedArray(values.size()) {
    check_cuda(cudaMemcpy(data(), values.data(), bytes_, cudaMemcpyHostToDevice), "uploading");
  }

  void poison() const { check_cuda(cudaMemset(data(), fence_value, bytes_), "filling"); }

  [[nodiscard]] void* data() const { return start() + fence_bytes; }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(bytes_ / sizeof(T));
    check_cuda(cudaMemcpy(values.data(), data(), bytes_, cudaMemcpyDeviceToHost), "downloading");
    return values;
  }

  [[nodiscard]] bool fences_intact() const {
    return is_fence(start()) && is_fence(start() + fence_bytes + bytes_);
  }

  // Whether the fences are intact and the elements have exactly the bits of `wanted`.
  [[nodiscard]] testing::AssertionResult holds(const std::vector<T>& wanted) const {
    if (!fences_intact()) return testing::AssertionFailure() << "a fence was overwritten";
    const std::vector<T> got = download();
    if (got.size() == wanted.size() && std::memcmp(got.data(), wanted.data(), bytes_) == 0) {
      return testing::AssertionSuccess();
    }
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (bits_of(got[i]) != bits_of(wanted.at(i))) {
        return testing::AssertionFailure() << "element " << i << " has bits " << bits_of(got[i])
                                           << ", not " << bits_of(wanted[i]);
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  static constexpr std::size_t fence_bytes = 65536;
  static constexpr std::uint8_t fence_value = 0xff;

  struct Free {
    void operator()(void* allocation) const { cudaFree(allocation); }
  };

  static std::uint64_t bits_of(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
  }

  static bool is_fence(const std::uint8_t* first) {
    std::vector<std::uint8_t> bytes(fence_bytes);
    check_cuda(cudaMemcpy(bytes.data(), first, fence_bytes, cudaMemcpyDeviceToHost), "downloading");
    return bytes == std::vector<std::uint8_t>(fence_bytes, fence_value);
  }

  [[nodiscard]] std::uint8_t* start() const {
    return static_cast<std::uint8_t*>(allocation_.get());
  }

  std::size_t bytes_;
  std::unique_ptr<void, Free> allocation_;
};

}  // namespace gridrun::test
