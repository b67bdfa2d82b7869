// Copying and filling memory, and the variables of device code.
#include <fmt/format.h>

#include <cstring>

#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

// Bytes that a call is about to read or write.
struct Place {
  std::byte* data;
  ptx::Allocation* allocation;  // null for the host's ordinary memory
  std::uint64_t offset;
};

bool is_device_only(const void* pointer) { return address_of(pointer) >= ptx::shared_window; }

Place find_place(Runtime& runtime, const void* pointer, std::size_t bytes, std::string_view verb) {
  const ptx::Address address = address_of(&required(static_cast<const std::byte*>(pointer)));
  ptx::Allocation* allocation = runtime.memory.find(address);
  if (allocation && allocation->holds(address, bytes)) {
    const std::uint64_t offset = address - allocation->address;
    return {allocation->data + offset, allocation, offset};
  }
  if (!is_device_only(pointer) && !(allocation && allocation->holds(address, 1))) {
    return {pointer_to(address), nullptr, 0};
  }
  if (!allocation) throw Failure(Status::invalid_value);
  runtime.fail_with(
      ptx::FindingKind::out_of_bounds,
      allocation->freed
          ? fmt::format("the host {} {} after it was freed", verb, allocation->name)
          : fmt::format("the host {} {} bytes at byte {} of {}, which has {}", verb, bytes,
                        static_cast<std::int64_t>(address - allocation->address), allocation->name,
                        allocation->size));
}

void check_direction(const Place& to, const Place& from, CopyKind kind) {
  if (kind > CopyKind::any || kind < CopyKind::host_to_host) {
    throw Failure(Status::invalid_memcpy_direction);
  }
  const bool to_device = kind == CopyKind::host_to_device || kind == CopyKind::device_to_device;
  const bool from_device = kind == CopyKind::device_to_host || kind == CopyKind::device_to_device;
  if ((to_device && !to.allocation) || (from_device && !from.allocation)) {
    throw Failure(Status::invalid_value, "a host pointer is given as a device pointer");
  }
}

void copy_row(Runtime& runtime, void* to_pointer, const void* from_pointer, std::size_t bytes,
              CopyKind kind) {
  const Place to = find_place(runtime, to_pointer, bytes, "copies");
  const Place from = find_place(runtime, from_pointer, bytes, "copies");
  check_direction(to, from, kind);
  std::memmove(to.data, from.data, bytes);
  if (to.allocation && from.allocation) {
    to.allocation->copy_states(to.offset, *from.allocation, from.offset, bytes);
  } else if (to.allocation) {
    to.allocation->mark_set(to.offset, bytes);
  }
  if (!from.allocation || is_device_only(to_pointer)) return;
  for (ptx::Finding& finding :
       runtime.memory.unset_values_in(*from.allocation, from.offset, bytes)) {
    runtime.add_finding(std::move(finding));
  }
}

// Calls visit(y, z) for each row of a box.
void for_each_row(Size3 extent, const std::function<void(std::size_t, std::size_t)>& visit) {
  for (std::size_t z = 0; z < extent.z && extent.x > 0; ++z) {
    for (std::size_t y = 0; y < extent.y; ++y) visit(y, z);
  }
}

std::byte* row_of(const CopySide& side, std::size_t y, std::size_t z) {
  const std::size_t row = ((side.position.z + z) * side.memory.height) + side.position.y + y;
  return pointer_to(address_of(side.memory.pointer) + (row * side.memory.pitch) + side.position.x);
}

CopySide side_at(const void* pointer, std::size_t pitch) {
  return {.memory = {pointer_to(address_of(pointer)), pitch}};
}

const ptx::Allocation& variable_at(Runtime& runtime, const void* on_host) {
  const DeviceSymbol& symbol = runtime.symbol_at(on_host, Status::invalid_symbol);
  const ptx::Allocation* variable = runtime.module_of(*symbol.binary).find_variable(symbol.name);
  if (!variable) throw Failure(Status::invalid_symbol);
  return *variable;
}

}  // namespace

void copy(Runtime& runtime, const Copy3d& box, Stream* stream) {
  if (box.from.array || box.to.array) runtime.refuse("CUDA arrays are not supported");
  if (box.extent.x > std::min(box.to.memory.pitch, box.from.memory.pitch)) {
    throw Failure(Status::invalid_pitch_value);
  }
  runtime.enqueue(stream, [&runtime, box] {
    for_each_row(box.extent, [&](std::size_t y, std::size_t z) {
      copy_row(runtime, row_of(box.to, y, z), row_of(box.from, y, z), box.extent.x, box.kind);
    });
  });
}

void copy(Runtime& runtime, void* to, const void* from, std::size_t bytes, CopyKind kind,
          Stream* stream) {
  copy(runtime, {side_at(from, bytes), side_at(to, bytes), {bytes, 1, 1}, kind}, stream);
}

void fill(Runtime& runtime, PitchedPointer memory, unsigned value, Size3 extent, Stream* stream,
          unsigned element_size) {
  if (extent.x > memory.pitch) throw Failure(Status::invalid_value);
  runtime.enqueue(stream, [&runtime, memory, value, extent, element_size] {
    for_each_row(extent, [&](std::size_t y, std::size_t z) {
      const Place place = find_place(runtime, row_of({.memory = memory}, y, z), extent.x, "fills");
      required(place.allocation).mark_set(place.offset, extent.x);
      std::memset(place.data, static_cast<unsigned char>(value), extent.x);
      for (std::size_t at = 0; element_size > 1 && at < extent.x; at += element_size) {
        std::memcpy(place.data + at, &value, element_size);
      }
    });
  });
}

GRIDRUN_API Status cudaMemcpy(void* to, const void* from, std::size_t bytes, CopyKind kind) {
  return api_call([&](Runtime& runtime) { copy(runtime, to, from, bytes, kind, nullptr); });
}

GRIDRUN_API Status cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, CopyKind kind,
                                   Stream* stream) {
  return api_call([&](Runtime& runtime) { copy(runtime, to, from, bytes, kind, stream); });
}

GRIDRUN_API Status cudaMemcpyPeer(void* to, int, const void* from, int, std::size_t bytes) {
  return cudaMemcpy(to, from, bytes, CopyKind::device_to_device);
}

GRIDRUN_API Status cudaMemcpyPeerAsync(void* to, int, const void* from, int, std::size_t bytes,
                                       Stream* stream) {
  return cudaMemcpyAsync(to, from, bytes, CopyKind::device_to_device, stream);
}

GRIDRUN_API Status cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                                     std::size_t from_pitch, std::size_t width, std::size_t height,
                                     CopyKind kind, Stream* stream) {
  return api_call([&](Runtime& runtime) {
    copy(runtime, {side_at(from, from_pitch), side_at(to, to_pitch), {width, height, 1}, kind},
         stream);
  });
}

GRIDRUN_API Status cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from,
                                std::size_t from_pitch, std::size_t width, std::size_t height,
                                CopyKind kind) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
}

GRIDRUN_API Status cudaMemcpy3DAsync(const Copy3d* box, Stream* stream) {
  return api_call([&](Runtime& runtime) { copy(runtime, required(box), stream); });
}

GRIDRUN_API Status cudaMemcpy3D(const Copy3d* box) { return cudaMemcpy3DAsync(box, nullptr); }

GRIDRUN_API Status cudaMemsetAsync(void* pointer, int value, std::size_t bytes, Stream* stream) {
  return api_call(
      [&](Runtime& runtime) { fill(runtime, {pointer, bytes}, value, {bytes, 1, 1}, stream); });
}

GRIDRUN_API Status cudaMemset(void* pointer, int value, std::size_t bytes) {
  return api_call(
      [&](Runtime& runtime) { fill(runtime, {pointer, bytes}, value, {bytes, 1, 1}, nullptr); });
}

GRIDRUN_API Status cudaMemset3DAsync(PitchedPointer memory, int value, Size3 extent,
                                     Stream* stream) {
  return api_call([&](Runtime& runtime) { fill(runtime, memory, value, extent, stream); });
}

GRIDRUN_API Status cudaMemset3D(PitchedPointer memory, int value, Size3 extent) {
  return cudaMemset3DAsync(memory, value, extent, nullptr);
}

GRIDRUN_API Status cudaMemset2DAsync(void* pointer, std::size_t pitch, int value, std::size_t width,
                                     std::size_t height, Stream* stream) {
  return cudaMemset3DAsync({pointer, pitch}, value, {width, height, 1}, stream);
}

GRIDRUN_API Status cudaMemset2D(void* pointer, std::size_t pitch, int value, std::size_t width,
                                std::size_t height) {
  return cudaMemset2DAsync(pointer, pitch, value, width, height, nullptr);
}

GRIDRUN_API Status cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return api_call([&](Runtime& runtime) {
    required(pointer) = pointer_to(variable_at(runtime, symbol).address);
  });
}

GRIDRUN_API Status cudaGetSymbolSize(std::size_t* bytes, const void* symbol) {
  return api_call([&](Runtime& runtime) { required(bytes) = variable_at(runtime, symbol).size; });
}

GRIDRUN_API Status cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes,
                                           std::size_t offset, CopyKind kind, Stream* stream) {
  return api_call([&](Runtime& runtime) {
    copy(runtime, pointer_to(variable_at(runtime, symbol).address + offset), from, bytes, kind,
         stream);
  });
}

GRIDRUN_API Status cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes,
                                      std::size_t offset, CopyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, nullptr);
}

GRIDRUN_API Status cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes,
                                             std::size_t offset, CopyKind kind, Stream* stream) {
  return api_call([&](Runtime& runtime) {
    copy(runtime, to, pointer_to(variable_at(runtime, symbol).address + offset), bytes, kind,
         stream);
  });
}

GRIDRUN_API Status cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes,
                                        std::size_t offset, CopyKind kind) {
  return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, nullptr);
}

}  // namespace gridrun::runtime
