#include "execute/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "formats/array_writer.hpp"
#include "verify/guard.hpp"

namespace gridrun {
namespace {

std::uint64_t input_bytes(const Case& spec) {
  std::uint64_t bytes = 0;
  for (const Buffer& buffer : spec.buffers) {
    if (buffer.is_input()) bytes = saturating_add(bytes, buffer.bytes());
  }
  return bytes;
}

std::uint64_t file_bytes(const std::string& name, const Buffer& buffer) {
  if (name.empty()) return 0;
  return least_file_size(output_format(name).value_or(OutputFormat::bin), buffer.dtype,
                         buffer.shape);
}

void require_bytes(std::string_view kind, std::uint64_t needed, std::uint64_t free) {
  if (needed <= free) return;
  throw CaseFailure(Reason::memory, fmt::format("needs {}{} of {} memory, and {} is free",
                                                needed == UINT64_MAX ? "over " : "",
                                                format_bytes(needed), kind, format_bytes(free)));
}

}  // namespace

bool streams_inputs(const Case& spec) {
  return std::ranges::all_of(spec.checks, [&](const OutputCheck& check) {
    return check.reference && check.reference->needs(spec.buffers, {}).streams_inputs;
  });
}

bool holds_inputs(const Case& spec) {
  return input_bytes(spec) <= (16 << 20) || !streams_inputs(spec);
}

bool is_relaunched(const Case& spec) {
  return spec.options.soak_seconds > 0 || (spec.options.timing && spec.options.rules >= 2);
}

Footprint footprint_of(const Case& spec) {
  const CaseOptions& options = spec.options;
  Footprint needs;
  const auto add = [](std::uint64_t& total, std::uint64_t bytes) {
    total = saturating_add(total, bytes);
  };
  for (const Buffer& buffer : spec.buffers) {
    const unsigned copies =
        1 + (buffer.is_restored() ? 1 : 0) + (buffer.is_output && is_relaunched(spec) ? 1 : 0);
    add(needs.device_bytes,
        saturating_multiply(saturating_add(buffer.bytes(), 2 * guard_bytes), copies));
    add(needs.disk_bytes, file_bytes(buffer.input_file, buffer));
    if (options.keep == Keep::all) add(needs.disk_bytes, file_bytes(buffer.output_file, buffer));
  }
  if (holds_inputs(spec)) add(needs.host_bytes, input_bytes(spec));
  if (options.verify != VerifyMode::off) {
    for (const Reference* const reference : spec.references()) {
      add(needs.host_bytes,
          reference->needs(spec.buffers, spec.coverage(options.verify)).host_bytes);
    }
  }
  const double flops = spec.program.flops;
  const double checked_flops = options.verify == VerifyMode::full ? flops : 0;
  needs.seconds = 1e-3 + (static_cast<double>(needs.device_bytes) / 4e9) +
                  (static_cast<double>(needs.disk_bytes) / 1e9) + (checked_flops / 3e11) +
                  (flops / 3e13) + options.soak_seconds + (options.timing ? 0.5 : 0);
  return needs;
}

std::uint64_t workspace_bytes(const Device& device, const Program& program) {
  const auto* const builtin = std::get_if<BuiltinKernel>(&program.code);
  if (!builtin || !device.version_of(*builtin).workspace_bytes) return 0;
  return device.version_of(*builtin).workspace_bytes();
}

void require_device_memory(Device& device, const Case& spec) {
  const std::string_view kind = device.uses_host_memory() ? "host" : "GPU";
  const std::uint64_t buffers = footprint_of(spec).device_bytes;
  require_bytes(kind, buffers, device.memory().free_bytes(buffers));
  if (const std::uint64_t workspace = workspace_bytes(device, spec.program); workspace > 0) {
    require_bytes(kind, buffers + workspace, device.memory().free_bytes(buffers + workspace));
  }
}

void require_memory(Device& device, const Case& spec) {
  constexpr std::uint64_t fits_any_gpu = std::uint64_t{2} << 30;
  constexpr std::uint64_t not_worth_asking = 32 << 20;
  const Footprint needs = footprint_of(spec);
  if (device.uses_host_memory() || needs.device_bytes > fits_any_gpu) {
    require_device_memory(device, spec);
  }
  std::uint64_t on_host = needs.host_bytes;
  if (device.uses_host_memory()) {
    on_host = saturating_add(on_host, needs.device_bytes + workspace_bytes(device, spec.program));
  }
  if (on_host > not_worth_asking) require_bytes("host", on_host, available_host_memory());
}

}  // namespace gridrun
