#include "execute/device_buffers.hpp"

#include <algorithm>

#include "base/invariant.hpp"
#include "execute/footprint.hpp"

namespace gridrun {
namespace {

// NaN in every float dtype.
constexpr std::byte slack_byte{0xff};

}  // namespace

DeviceBuffers::DeviceBuffers(Device& device, const Case& spec, bool guarded)
    : buffers_(spec.buffers), memory_(device.memory()) {
  require_device_memory(device, spec);
  for (const Buffer& buffer : buffers_) {
    // Around an array that is written, NaN would hide a stray `y[i] += 1`.
    const bool only_read = !buffer.is_written() && spec.options.rules >= 2;
    add({buffer.name, buffer.dtype, buffer.shape,
         only_read ? GuardValues::nan : GuardValues::finite});
  }
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    const GuardedArray copy{"gridrun's copy of " + buffer.name, buffer.dtype, buffer.shape};
    originals_.push_back(buffer.is_restored() ? add(copy) : i);
    copies_.push_back(buffer.is_output && is_relaunched(spec) ? add(copy) : i);
  }
  if (const std::uint64_t bytes = workspace_bytes(device, spec.program); bytes > 0) {
    workspace_ = add({"the workspace", Dtype::u8, {bytes}});
  }
  const std::uint64_t margin = guarded ? guard_bytes : 0;
  std::vector<std::uint64_t> sizes(arrays_.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = arrays_[i].bytes() + (2 * margin);
  const std::vector<Bytes> blocks = memory_.allocate(sizes, !guarded);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    arrays_[i].start = blocks[i].data() + margin;
    arrays_[i].slack = blocks[i].subspan(sizes[i]);
    if (i < buffers_.size()) pointers_.buffers.push_back(arrays_[i].start);
    if (!guarded) continue;
    markings_.insert(markings_.end(),
                     {guard_zone(i, 0), guard_zone(i, 1), {arrays_[i].slack, {}, slack_byte}});
  }
  if (workspace_) pointers_.workspace = arrays_[*workspace_].start;
}

std::size_t DeviceBuffers::add(GuardedArray array) {
  arrays_.push_back(std::move(array));
  return arrays_.size() - 1;
}

std::byte* DeviceBuffers::original(std::size_t buffer) const {
  return arrays_[originals_[buffer]].start;
}

std::byte* DeviceBuffers::verified_copy(std::size_t buffer) const {
  GRIDRUN_INVARIANT(copies_[buffer] != buffer);
  return arrays_[copies_[buffer]].start;
}

Marking DeviceBuffers::guard_zone(std::size_t array, std::size_t side) const {
  const GuardedArray& it = arrays_[array];
  return {{side == 0 ? it.start - guard_bytes : it.start + it.bytes(), guard_bytes},
          guard_pattern(it.dtype, it.guards, (2 * array) + side)};
}

void DeviceBuffers::set_guards() const { memory_.mark(markings_); }

void DeviceBuffers::vary_guard(std::size_t array, std::size_t side) const {
  const GuardedArray& it = arrays_[array];
  std::vector<Marking> varied{
      {guard_zone(array, side).place,
       guard_pattern(it.dtype, GuardValues::finite, (2 * array) + side + 1)}};
  if (side == 1) varied.push_back({it.slack});
  memory_.mark(varied);
}

StrayWrites DeviceBuffers::find_stray_writes() const {
  StrayWrites strays;
  if (memory_.first_changed(markings_) == nullptr) return strays;
  for (std::size_t i = 0; i < arrays_.size(); ++i) strays.guards.push_back(check_guards(i));
  strays.far = find_far_write();
  return strays;
}

GuardChanges DeviceBuffers::check_guards(std::size_t array) const {
  GuardChanges changes;
  const Dtype dtype = arrays_[array].dtype;
  for (std::size_t side = 0; side < 2; ++side) {
    const Marking marked = guard_zone(array, side);
    Mismatches zone(dtype, {guard_bytes / size_of(dtype)});
    zone.compare(0, memory_.stream(0).fetch(marked.place.data(), guard_bytes), marked.pattern);
    if (zone.wrong > 0) changes[side] = std::move(zone);
  }
  return changes;
}

std::optional<FarWrite> DeviceBuffers::find_far_write() const {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const GuardedArray& it = arrays_[i];
    const Marking slack{it.slack, {}, slack_byte};
    if (const std::byte* const changed = memory_.first_changed({&slack, 1})) {
      return FarWrite{i, (changed - it.start) / size_of(it.dtype)};
    }
  }
  return std::nullopt;
}

void DeviceBuffers::reset_outputs(std::optional<Poison> poison, CopyStream& stream) const {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (buffer.is_restored()) {
      stream.copy(start(i), original(i), buffer.bytes());
    } else if (buffer.is_scratch) {
      stream.fill(start(i), slack_byte, buffer.bytes());
    } else if (buffer.is_output && poison) {
      stream.fill(start(i), poison_byte(buffer.dtype, *poison), buffer.bytes());
    }
  }
}

void DeviceBuffers::poison_workspace(CopyStream& stream) const {
  if (workspace_) stream.fill(pointers_.workspace, slack_byte, arrays_[*workspace_].bytes());
}

}  // namespace gridrun
