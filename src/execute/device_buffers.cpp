#include "execute/device_buffers.hpp"

#include "execute/footprint.hpp"
#include "verify/guard.hpp"

namespace gridrun {

DeviceBuffers::DeviceBuffers(Device& device, const Case& spec, bool guarded)
    : buffers_(spec.buffers), guarded_(guarded) {
  require_device_memory(device, spec);
  const std::uint64_t margin = guarded ? guard_bytes : 0;
  std::vector<std::uint64_t> sizes;
  for (const Buffer& buffer : buffers_) {
    sizes.insert(sizes.end(),
                 {buffer.bytes() + (2 * margin), buffer.is_in_place() ? buffer.bytes() : 0,
                  buffer.is_output && spec.options.soak_seconds > 0 ? buffer.bytes() : 0});
  }
  sizes.push_back(workspace_bytes(device, spec.program));
  const std::vector<std::byte*> blocks = device.memory().allocate(sizes, !guarded);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    pointers_.buffers.push_back(blocks[3 * i] + margin);
    originals_.push_back(blocks[(3 * i) + 1]);
    copies_.push_back(blocks[(3 * i) + 2]);
  }
  pointers_.workspace = blocks.back();
}

std::byte* DeviceBuffers::original(std::size_t buffer) const {
  return buffers_[buffer].is_in_place() ? originals_[buffer] : start(buffer);
}

std::byte* DeviceBuffers::guard_zone(std::size_t buffer, std::size_t side) const {
  return side == 0 ? start(buffer) - guard_bytes : start(buffer) + buffers_[buffer].bytes();
}

void DeviceBuffers::set_guards(std::size_t buffer, CopyStream& stream) const {
  if (!guarded_) return;
  for (std::size_t side = 0; side < 2; ++side) {
    std::byte* const staged = &stream.staging()[side * guard_bytes];
    copy_bytes(guard_pattern(buffers_[buffer].dtype, (2 * buffer) + side), staged);
    stream.copy(guard_zone(buffer, side), staged, guard_bytes);
  }
  stream.wait();
}

GuardChanges DeviceBuffers::check_guards(std::size_t buffer, CopyStream& stream) const {
  GuardChanges changes;
  if (!guarded_) return changes;
  const Dtype dtype = buffers_[buffer].dtype;
  for (std::size_t side = 0; side < 2; ++side) {
    stream.copy(&stream.staging()[side * guard_bytes], guard_zone(buffer, side), guard_bytes);
  }
  stream.wait();
  for (std::size_t side = 0; side < 2; ++side) {
    Mismatches zone(dtype, {guard_bytes / size_of(dtype)});
    zone.compare(0, stream.staging().subspan(side * guard_bytes, guard_bytes),
                 guard_pattern(dtype, (2 * buffer) + side));
    if (zone.wrong > 0) changes[side] = std::move(zone);
  }
  return changes;
}

void DeviceBuffers::reset_outputs(std::optional<Poison> poison, CopyStream& stream) const {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (buffer.is_in_place()) {
      stream.copy(start(i), originals_[i], buffer.bytes());
    } else if (buffer.is_output && poison) {
      stream.fill(start(i), poison_byte(buffer.dtype, *poison), buffer.bytes());
    }
  }
}

}  // namespace gridrun
