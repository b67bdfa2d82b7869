#include "run/rig.hpp"

#include <fmt/core.h>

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
  if (!on_gpu)
    needed = saturating_add(needed, saturating_add(needs.device_bytes, workspace_of(spec, false)));
  if (needed <= not_worth_asking) return;
  if (const std::uint64_t free = available_host_memory(); needed > free)
    refuse_for_memory("host", needed, free);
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

std::uint64_t Rig::chunk_elements() const {
  std::size_t widest = 1;
  for (const Buffer& buffer : spec_.buffers) widest = std::max(widest, size_of(buffer.dtype));
  return Channel::staging_bytes / widest;
}

std::uint64_t Rig::longest_buffer() const {
  return std::ranges::max_element(spec_.buffers, {}, &Buffer::count)->count();
}

template <class Visit, class Done>
void Rig::for_each_guard(const Visit& visit, const Done& done) {
  constexpr std::size_t zones_at_once = Channel::staging_bytes / guard_bytes;
  Channel& channel = device_.channel(0);
  const std::size_t zones = guarded_ ? 2 * buffers_.size() : 0;
  const auto staged = [&](std::size_t zone) {
    return channel.staging().subspan(zone % zones_at_once * guard_bytes, guard_bytes);
  };
  for (std::size_t first = 0; first < zones; first += zones_at_once) {
    const std::size_t end = std::min(zones, first + zones_at_once);
    for (std::size_t zone = first; zone < end; ++zone) {
      std::byte* const start = buffers_[zone / 2];
      visit(zone, zone % 2 == 0 ? start - guard_bytes : start + spec_.buffers[zone / 2].bytes(),
            staged(zone));
    }
    channel.wait();
    for (std::size_t zone = first; zone < end; ++zone) done(zone, staged(zone));
  }
}

void Rig::set_guards() {
  for_each_guard(
      [&](std::size_t zone, std::byte* address, Bytes staged) {
        std::ranges::copy(guard_pattern(spec_.buffers[zone / 2].dtype, zone), staged.begin());
        device_.channel(0).copy(address, staged.data(), guard_bytes);
      },
      [](std::size_t, Bytes) {});
}

std::vector<StrayWrites> Rig::check_guards() {
  std::vector<StrayWrites> strays;
  clock_.during(Stage::verify, [&] {
    for_each_guard(
        [&](std::size_t, std::byte* address, Bytes staged) {
          device_.channel(0).copy(staged.data(), address, guard_bytes);
        },
        [&](std::size_t zone, Bytes staged) {
          const Dtype dtype = spec_.buffers[zone / 2].dtype;
          Findings findings(dtype, {guard_bytes / size_of(dtype)});
          findings.compare(0, staged, guard_pattern(dtype, zone));
          if (findings.wrong > 0) strays.push_back({zone / 2, zone % 2 == 1, std::move(findings)});
        });
  });
  return strays;
}

std::vector<ArrayRecord> Rig::upload(const Trial& trial, const Path& folder) {
  set_guards();
  std::vector<std::unique_ptr<ArraySink>> sinks(buffers_.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    if (!trial.buffers[i].is_input()) continue;
    const std::string& name = spec_.files[i].save;
    sinks[i] = std::make_unique<ArraySink>(trial.buffers[i],
                                           folder.empty() || name.empty() ? Path() : folder / name,
                                           spec_.print, clock_);
    bytes_uploaded_ += trial.buffers[i].bytes();
  }
  const std::uint64_t step = chunk_elements();
  for_each_chunk(longest_buffer(), step, sinks,
                 [&](std::uint64_t chunk, std::uint64_t first, unsigned thread) {
                   for (std::size_t i = 0; i < sinks.size(); ++i) {
                     const Buffer& input = trial.buffers[i];
                     if (!sinks[i] || first >= input.count()) continue;
                     Channel& channel = device_.channel(thread);
                     const std::size_t size = size_of(input.dtype);
                     const Bytes staged =
                         channel.staging().first(std::min(step, input.count() - first) * size);
                     clock_.during(trial.held[i] ? Stage::upload : input_stage(spec_, i),
                                   [&] { input.source->read(first, staged); });
                     clock_.during(Stage::upload, [&] {
                       channel.copy((input.is_output ? originals_ : buffers_)[i] + (first * size),
                                    staged.data(), staged.size());
                       channel.wait();
                     });
                     sinks[i]->take(chunk, first, staged);
                   }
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
