// Allocating and freeing memory of every kind.
#include <fmt/format.h>

#include "base/host.hpp"
#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

using ptx::Owner;

constexpr std::size_t pitch_unit = 512;
constexpr std::uint64_t device_bytes = 80ULL << 30;

std::uint64_t free_bytes(const Runtime& runtime) {
  return device_bytes - std::min(device_bytes, runtime.memory.bytes_owned_by(Owner::runtime));
}

void allocate(Runtime& runtime, void** pointer, std::size_t bytes, Owner owner) {
  required(pointer) = nullptr;
  if (bytes == 0) return;
  if (bytes > free_bytes(runtime)) throw Failure(Status::memory_allocation);
  const std::string name = fmt::format("{}{}", buffer_name, ++runtime.allocations_made);
  *pointer = pointer_to(runtime.memory.allocate(name, bytes, owner).address);
}

void release(Runtime& runtime, const void* pointer, std::initializer_list<Owner> owners) {
  if (!pointer) return;
  ptx::Allocation* allocation = runtime.memory.find(address_of(pointer));
  if (!allocation || allocation->address != address_of(pointer) ||
      std::ranges::count(owners, allocation->owner) == 0) {
    runtime.fail_with(ptx::FindingKind::fault,
                      "a pointer is freed that the matching call did not allocate");
  }
  if (allocation->freed) {
    runtime.fail_with(ptx::FindingKind::fault, allocation->name + " is freed twice");
  }
  runtime.memory.release(*allocation);
}

std::size_t product(std::size_t a, std::size_t b) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(a, b, &bytes)) throw Failure(Status::memory_allocation);
  return bytes;
}

const ptx::Allocation* live_allocation_at(const Runtime& runtime, const void* pointer) {
  const ptx::Allocation* allocation = runtime.memory.find(address_of(pointer));
  return allocation && allocation->holds(address_of(pointer), 1) ? allocation : nullptr;
}

MemoryType type_of(const ptx::Allocation* allocation) {
  if (!allocation) return MemoryType::unregistered;
  if (allocation->owner == Owner::managed) return MemoryType::managed;
  return allocation->address < ptx::shared_window ? MemoryType::host : MemoryType::device;
}

// Of cudaGraphMemAttributeType's four, the odd ones are peaks. Used and reserved are alike here.
bool is_peak(int device, int attribute) {
  if (device != 0) throw Failure(Status::invalid_device);
  if (attribute < 0 || attribute > 3) throw Failure(Status::invalid_value);
  return attribute % 2 == 1;
}

}  // namespace

std::uint64_t GraphMemory::live_bytes() const {
  std::uint64_t bytes = 0;
  for (const ptx::Allocation* allocation : allocations) {
    if (!allocation->freed) bytes += allocation->size;
  }
  return bytes;
}

// In a graph the address is known at once, and the memory is there from each launch on.
void allocate_in_order(Runtime& runtime, void** pointer, std::size_t bytes, Stream* stream) {
  const bool is_captured = runtime.stream_at(stream).capture != nullptr;
  allocate(runtime, pointer, bytes, Owner::runtime);
  if (!is_captured || bytes == 0) return;
  ptx::Allocation& allocation = *runtime.memory.find(address_of(*pointer));
  runtime.memory.release(allocation);
  runtime.enqueue(stream, [&runtime, &allocation] {
    if (!allocation.freed) runtime.memory.release(allocation);
    runtime.memory.renew(allocation);
    GraphMemory& memory = runtime.graph_memory;
    std::erase_if(memory.allocations, [](const ptx::Allocation* old) { return old->freed; });
    memory.allocations.insert(&allocation);
    memory.kept_bytes = std::max(memory.kept_bytes, memory.live_bytes());
    memory.most_bytes = std::max(memory.most_bytes, memory.kept_bytes);
  });
}

void free_in_order(Runtime& runtime, void* pointer, Stream* stream) {
  runtime.enqueue(stream, [&runtime, pointer] { release(runtime, pointer, {Owner::runtime}); });
}

GRIDRUN_API Status cudaMalloc(void** pointer, std::size_t bytes) {
  return api_call([&](Runtime& runtime) { allocate(runtime, pointer, bytes, Owner::runtime); });
}

GRIDRUN_API Status cudaMallocManaged(void** pointer, std::size_t bytes, unsigned) {
  return api_call([&](Runtime& runtime) { allocate(runtime, pointer, bytes, Owner::managed); });
}

GRIDRUN_API Status cudaMallocHost(void** pointer, std::size_t bytes) {
  return api_call([&](Runtime& runtime) { allocate(runtime, pointer, bytes, Owner::pinned); });
}

GRIDRUN_API Status cudaHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  return cudaMallocHost(pointer, bytes);
}

GRIDRUN_API Status cudaMallocPitch(void** pointer, std::size_t* pitch, std::size_t width,
                                   std::size_t height) {
  return api_call([&](Runtime& runtime) {
    required(pitch) = product(ceil_div(width, pitch_unit), pitch_unit);
    allocate(runtime, pointer, product(*pitch, height), Owner::runtime);
  });
}

GRIDRUN_API Status cudaMalloc3D(PitchedPointer* pitched, Size3 extent) {
  return api_call([&](Runtime& runtime) {
    required(pitched) = {nullptr, product(ceil_div(extent.x, pitch_unit), pitch_unit), extent.x,
                         extent.y};
    allocate(runtime, &pitched->pointer, product(product(pitched->pitch, extent.y), extent.z),
             Owner::runtime);
  });
}

GRIDRUN_API Status cudaFree(void* pointer) {
  return api_call(
      [&](Runtime& runtime) { release(runtime, pointer, {Owner::runtime, Owner::managed}); });
}

GRIDRUN_API Status cudaFreeHost(void* pointer) {
  return api_call([&](Runtime& runtime) { release(runtime, pointer, {Owner::pinned}); });
}

GRIDRUN_API Status cudaMallocAsync(void** pointer, std::size_t bytes, Stream* stream) {
  return api_call([&](Runtime& runtime) { allocate_in_order(runtime, pointer, bytes, stream); });
}

GRIDRUN_API Status cudaMallocFromPoolAsync(void** pointer, std::size_t bytes, void*,
                                           Stream* stream) {
  return cudaMallocAsync(pointer, bytes, stream);
}

GRIDRUN_API Status cudaFreeAsync(void* pointer, Stream* stream) {
  return api_call([&](Runtime& runtime) { free_in_order(runtime, pointer, stream); });
}

GRIDRUN_API Status cudaDeviceGetGraphMemAttribute(int device, int attribute, std::uint64_t* bytes) {
  return api_call([&](Runtime& runtime) {
    const GraphMemory& memory = runtime.graph_memory;
    required(bytes) = is_peak(device, attribute) ? memory.most_bytes : memory.kept_bytes;
  });
}

// A peak can be reset, and nothing else can be set.
GRIDRUN_API Status cudaDeviceSetGraphMemAttribute(int device, int attribute,
                                                  const std::uint64_t* bytes) {
  return api_call([&](Runtime& runtime) {
    if (!is_peak(device, attribute) || required(bytes) != 0) throw Failure(Status::invalid_value);
    runtime.graph_memory.most_bytes = runtime.graph_memory.kept_bytes;
  });
}

GRIDRUN_API Status cudaDeviceGraphMemTrim(int device) {
  return api_call([&](Runtime& runtime) {
    if (device != 0) throw Failure(Status::invalid_device);
    runtime.graph_memory.kept_bytes = runtime.graph_memory.live_bytes();
  });
}

GRIDRUN_API Status cudaHostRegister(void* pointer, std::size_t bytes, unsigned) {
  return api_call([&](Runtime& runtime) {
    if (!pointer || bytes == 0) throw Failure(Status::invalid_value);
    if (live_allocation_at(runtime, pointer)) throw Failure(Status::already_registered);
    runtime.memory.adopt("registered host memory", {static_cast<std::byte*>(pointer), bytes},
                         Owner::registered);
  });
}

GRIDRUN_API Status cudaHostUnregister(void* pointer) {
  return api_call([&](Runtime& runtime) {
    if (!live_allocation_at(runtime, pointer)) throw Failure(Status::not_registered);
    release(runtime, pointer, {Owner::registered});
  });
}

GRIDRUN_API Status cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
  return api_call([&](Runtime& runtime) {
    required(live_allocation_at(runtime, on_host));
    required(on_device) = on_host;
  });
}

GRIDRUN_API Status cudaPointerGetAttributes(PointerAttributes* attributes, void* pointer) {
  return api_call([&](Runtime& runtime) {
    const MemoryType type = type_of(live_allocation_at(runtime, pointer));
    const bool known = type != MemoryType::unregistered;
    required(attributes) = {type, known ? 0 : -2, known ? pointer : nullptr,
                            type != MemoryType::device ? pointer : nullptr};
  });
}

GRIDRUN_API Status cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return api_call([&](Runtime& runtime) {
    // Programs size their work by this, and the checks take about twelve times the memory.
    if (free) *free = std::min(free_bytes(runtime), available_host_memory() / 16);
    if (total) *total = device_bytes;
  });
}

}  // namespace gridrun::runtime
