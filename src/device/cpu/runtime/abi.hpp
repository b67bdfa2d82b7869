// The CUDA runtime's types as its callers lay them out. They are the same in CUDA 12 and 13.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#define GRIDRUN_API extern "C" [[gnu::visibility("default")]]

namespace gridrun::runtime {

// NOLINTBEGIN(performance-enum-size): these are ints in C
enum class Status : int {
  success = 0,
  invalid_value = 1,
  memory_allocation = 2,
  invalid_configuration = 9,
  invalid_pitch_value = 12,
  invalid_symbol = 13,
  invalid_memcpy_direction = 21,
  invalid_device_function = 98,
  invalid_device = 101,
  unsupported_limit = 215,
  invalid_resource_handle = 400,
  illegal_state = 401,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  assertion = 710,
  already_registered = 712,
  not_registered = 713,
  misaligned_address = 716,
  launch_failure = 719,
  cooperative_launch_too_large = 720,
  not_supported = 801,
  capture_unsupported = 900,
};

enum class CopyKind : int { host_to_host, host_to_device, device_to_host, device_to_device, any };
enum class MemoryType : int { unregistered, host, device, managed };
// NOLINTEND(performance-enum-size)

struct Extent3 {  // dim3
  unsigned x;
  unsigned y;
  unsigned z;
};

struct Size3 {  // cudaExtent and cudaPos; x counts bytes
  std::size_t x;
  std::size_t y;
  std::size_t z;
};

struct PitchedPointer {
  void* pointer;
  std::size_t pitch;
  std::size_t width;
  std::size_t height;
};

struct CopySide {
  void* array;
  Size3 position;
  PitchedPointer memory;
};

struct Copy3d {  // cudaMemcpy3DParms
  CopySide from;
  CopySide to;
  Size3 extent;
  CopyKind kind;
};

struct PointerAttributes {
  MemoryType type;
  int device;
  void* on_device;
  void* on_host;
};

// The leading fields of cudaFuncAttributes.
struct FunctionAttributes {
  std::size_t shared_bytes;
  std::size_t constant_bytes;
  std::size_t local_bytes;
  int most_threads;
  int registers;
  int ptx_version;
  int binary_version;
  int cache_mode;
  int most_dynamic_shared_bytes;
  int preferred_carveout;
};

struct LaunchAttribute {
  static constexpr int cooperative = 2;
  static constexpr int cluster_extent = 4;
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

struct KernelNode {  // cudaKernelNodeParams
  const void* function;
  Extent3 grid;
  Extent3 block;
  unsigned shared_bytes;
  void** arguments;
  void** packed_arguments;
};

struct FillNode {  // cudaMemsetParams
  void* pointer;
  std::size_t pitch;
  unsigned value;
  unsigned element_size;
  std::size_t width;
  std::size_t height;
};

struct Graph;

struct HostNode {  // cudaHostNodeParams
  void (*function)(void*);
  void* data;
};

enum class ConditionKind : int {  // NOLINT(performance-enum-size): cudaGraphConditionalNodeType
  if_else,
  while_loop,
  switch_case,
};

struct ConditionalNode {  // cudaConditionalNodeParams
  std::uint64_t handle;
  ConditionKind kind;
  unsigned count;
  Graph** bodies;
};

struct AnyNode {  // cudaGraphNodeParams
  static constexpr int kernel_type = 0;
  static constexpr int conditional_type = 13;

  int type;
  std::array<int, 3> reserved;
  union {
    KernelNode kernel;
    ConditionalNode conditional;
  };
};

struct AllocationNode {  // cudaMemAllocNodeParams
  std::array<std::byte, 104> pool_and_access;
  std::size_t bytes;
  void* pointer;
};

struct Stream;

struct LaunchConfiguration {
  Extent3 grid;
  Extent3 block;
  std::size_t shared_bytes;
  Stream* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

}  // namespace gridrun::runtime
