#include "device/gpu/isolated_block.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <bit>

namespace gridrun {
namespace {

// Two neighbours' gaps together are more than a 32-bit index of 8-byte elements can cross.
constexpr std::uint64_t gap_bytes = std::uint64_t{32} << 30;

// Nothing links the driver, so its functions are looked up.
template <class Function, class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  auto* const function = reinterpret_cast<Function*>(driver ? dlsym(driver, name) : nullptr);
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}
#define GRIDRUN_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

}  // namespace

IsolatedBlock::IsolatedBlock(int gpu, std::uint64_t bytes) {
  if (map(gpu, bytes)) return;
  ordinary_ = allocate_gpu_memory(bytes);
  bytes_ = {ordinary_.get(), bytes};
}

bool IsolatedBlock::map(int gpu, std::uint64_t bytes) {
  CUdeviceptr reserved = 0;
  if (!GRIDRUN_DRIVER(cuMemAddressReserve, &reserved, gap_bytes + bytes + gap_bytes, 0, 0, 0)) {
    return false;
  }
  const CUdeviceptr start = reserved + gap_bytes;
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  kind.location.id = gpu;
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  if (GRIDRUN_DRIVER(cuMemCreate, &memory, bytes, &kind, 0)) {
    const bool mapped = GRIDRUN_DRIVER(cuMemMap, start, bytes, 0, memory, 0);
    GRIDRUN_DRIVER(cuMemRelease, memory);  // the mapping keeps it
    if (mapped && GRIDRUN_DRIVER(cuMemSetAccess, start, bytes, &access, 1)) {
      reserved_ = reserved;
      bytes_ = {std::bit_cast<std::byte*>(start), bytes};
      return true;
    }
    if (mapped) GRIDRUN_DRIVER(cuMemUnmap, start, bytes);
  }
  GRIDRUN_DRIVER(cuMemAddressFree, reserved, gap_bytes + bytes + gap_bytes);
  return false;
}

IsolatedBlock::~IsolatedBlock() {
  if (reserved_ == 0) return;
  GRIDRUN_DRIVER(cuMemUnmap, reserved_ + gap_bytes, bytes_.size());
  GRIDRUN_DRIVER(cuMemAddressFree, reserved_, gap_bytes + bytes_.size() + gap_bytes);
}

}  // namespace gridrun
