#include "run/rig.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "verify/guard.hpp"

namespace gridrun {
namespace {

[[noreturn]] void refuse_for_memory(std::string_view kind, std::uint64_t needed,
                                    std::uint64_t free) {
  throw CaseFailure(Reason::memory, fmt::format("needs {}{} of {} memory, and {} is free",
                                                needed == UINT64_MAX ? "over " : "",
                                                format_bytes(needed), kind, format_bytes(free)));
}

std::uint64_t workspace_of(const Case& spec, bool on_gpu) {
  return spec.launch ? 0 : spec.operation->workspace_bytes(on_gpu);
}

}  // namespace

void require_host_memory(const Case& spec, bool on_gpu) {
  constexpr std::uint64_t not_worth_asking = 32 << 20;
  const Footprint needs = footprint_of(spec);
  std::uint64_t needed = needs.host_bytes;
  if (!on_gpu) {
    needed = saturating_add(needed, saturating_add(needs.device_bytes, workspace_of(spec, false)));
  }
  if (needed <= not_worth_asking) return;
  if (const std::uint64_t free = available_host_memory(); needed > free) {
    refuse_for_memory("host", needed, free);
  }
}

void Rig::require_memory(Device& device, const Case& spec) {
  const bool on_gpu = device.info().is_gpu;
  std::uint64_t needed = footprint_of(spec).device_bytes;
  // Only sizes that fit are put to the operation, so that its arithmetic cannot overflow.
  std::optional<std::uint64_t> free = device.shortage(needed);
  if (const std::uint64_t workspace = free ? 0 : workspace_of(spec, on_gpu); workspace > 0) {
    needed += workspace;
    free = device.shortage(needed);
  }
  if (free) refuse_for_memory(on_gpu ? "GPU" : "host", needed, *free);
}

Rig::Rig(Device& device, const Case& spec, StageClock& clock, Heartbeat& heartbeat, bool guarded)
    : device_(device), spec_(spec), clock_(clock), heartbeat_(heartbeat), guarded_(guarded) {
  require_memory(device, spec);
  const std::uint64_t margin = guarded ? guard_bytes : 0;
  std::vector<std::uint64_t> sizes;
  for (const Buffer& buffer : spec.buffers) {
    sizes.insert(sizes.end(), {buffer.bytes() + (2 * margin),
                               buffer.is_input() && buffer.is_output ? buffer.bytes() : 0,
                               buffer.is_output && spec.soak_seconds > 0 ? buffer.bytes() : 0});
  }
  sizes.push_back(workspace_of(spec, device.info().is_gpu));
  const std::vector<std::byte*> blocks = device.allocate(sizes, !guarded);
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    buffers_.push_back(blocks[3 * i] + margin);
    originals_.push_back(blocks[(3 * i) + 1]);
    spares_.push_back(blocks[(3 * i) + 2]);
  }
  workspace_ = blocks.back();
  shape_ = spec.operation->launch(request({.load_only = true}));
}

LaunchRequest Rig::request(Queue queue) const {
  return {device_.info().is_gpu, queue, buffers_, workspace_, spec_.launch};
}

void Rig::for_each_piece(const Sinks& sinks, const std::function<void(const Piece&)>& visit) {
  std::size_t widest = 1;
  std::uint64_t longest = 1;
  for (const Buffer& buffer : spec_.buffers) {
    widest = std::max(widest, size_of(buffer.dtype));
    longest = std::max(longest, buffer.count());
  }
  const std::uint64_t step = Channel::staging_bytes / widest;
  const std::size_t tasks_per_chunk =
      holds_inputs(spec_) && spreads_over_buffers(spec_) ? buffers_.size() : 1;
  feed_sinks(
      sinks, ceil_div(longest, step) * tasks_per_chunk, [&](std::uint64_t task, unsigned thread) {
        const std::uint64_t chunk = task / tasks_per_chunk;
        const std::uint64_t first = chunk * step;
        for (std::size_t i = task % tasks_per_chunk; i < buffers_.size(); i += tasks_per_chunk) {
          const std::uint64_t count = spec_.buffers[i].count();
          const std::size_t size = size_of(spec_.buffers[i].dtype);
          if (chunk == 0 || first < count) {
            visit({i, chunk, first, first * size, std::min(step, count - first) * size, thread});
          }
        }
      });
}

std::byte* Rig::guard_zone(std::size_t buffer, std::size_t side) const {
  return side == 0 ? buffers_[buffer] - guard_bytes
                   : buffers_[buffer] + spec_.buffers[buffer].bytes();
}

void Rig::set_guards(std::size_t buffer, Channel& channel) {
  for (std::size_t side = 0; side < 2; ++side) {
    std::byte* const staged = &channel.staging()[side * guard_bytes];
    copy_bytes(guard_pattern(spec_.buffers[buffer].dtype, (2 * buffer) + side), staged);
    channel.copy(guard_zone(buffer, side), staged, guard_bytes);
  }
  channel.wait();
}

void Rig::check_guards(std::size_t buffer, Channel& channel, BufferReport& report) {
  const Dtype dtype = spec_.buffers[buffer].dtype;
  for (std::size_t side = 0; side < 2; ++side) {
    channel.copy(&channel.staging()[side * guard_bytes], guard_zone(buffer, side), guard_bytes);
  }
  channel.wait();
  for (std::size_t side = 0; side < 2; ++side) {
    Findings zone(dtype, {guard_bytes / size_of(dtype)});
    zone.compare(0, channel.staging().subspan(side * guard_bytes, guard_bytes),
                 guard_pattern(dtype, (2 * buffer) + side));
    if (zone.wrong > 0) report.guards[side] = std::move(zone);
  }
}

std::vector<ArrayRecord> Rig::upload(const Trial& trial, const Path& folder) {
  Sinks sinks(buffers_.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    if (!trial.buffers[i].is_input()) continue;
    const std::string& name = spec_.files[i].save;
    sinks[i] = std::make_unique<ArraySink>(trial.buffers[i],
                                           folder.empty() || name.empty() ? Path() : folder / name,
                                           spec_.print, clock_);
    bytes_uploaded_ += trial.buffers[i].bytes();
  }
  for_each_piece(sinks, [&](const Piece& piece) {
    const std::size_t i = piece.buffer;
    const Buffer& buffer = trial.buffers[i];
    Channel& channel = device_.channel(piece.thread);
    if (piece.chunk == 0 && guarded_) set_guards(i, channel);
    if (!buffer.is_input() || piece.bytes == 0) return;
    const Bytes staged = channel.staging().first(piece.bytes);
    clock_.during(trial.held[i] ? Stage::upload : input_stage(spec_, i),
                  [&] { buffer.source->read(piece.first, staged); });
    clock_.during(Stage::upload, [&] {
      channel.copy((buffer.is_output ? originals_ : buffers_)[i] + piece.offset, staged.data(),
                   staged.size());
      channel.wait();
    });
    sinks[i]->take(piece.chunk, piece.first, staged);
  });
  std::vector<ArrayRecord> records(sinks.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    if (sinks[i]) records[i] = sinks[i]->finish();
  }
  return records;
}

double Rig::launch(std::optional<Poison> poison, bool cold_cache) {
  Channel& channel = device_.channel(0);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = spec_.buffers[i];
    if (!buffer.is_output) continue;
    if (buffer.is_input()) {
      channel.copy(buffers_[i], originals_[i], buffer.bytes());
    } else if (poison) {
      channel.fill(buffers_[i], poison_byte(buffer.dtype, *poison), buffer.bytes());
    }
  }
  spec_.operation->before_launch(request(device_.queue()));
  if (cold_cache) device_.flush_cache();

  const Watched watched(heartbeat_, Activity::kernel, spec_.timeout_seconds);
  const double milliseconds = clock_.during(Stage::kernel, [&] {
    return device_.run_timed(
        [&] { std::ignore = spec_.operation->launch(request(device_.queue())); });
  });
  // The supervisor looks only now and then, and must not be what decides a near miss.
  if (milliseconds > spec_.timeout_seconds * 1e3) {
    throw CaseFailure(Reason::timeout, fmt::format("the launch took {}, past its timeout of {}",
                                                   format_seconds(milliseconds / 1e3),
                                                   format_seconds(spec_.timeout_seconds)));
  }
  return milliseconds;
}

}  // namespace gridrun
