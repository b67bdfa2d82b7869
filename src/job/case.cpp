#include "job/case.hpp"

#include <array>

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

}  // namespace

std::string_view name_of(VerifyMode mode) {
  constexpr std::array<std::string_view, 3> names = {"full", "sample", "off"};
  return names.at(static_cast<std::size_t>(mode));
}

bool holds_inputs(const Case& spec) {
  return !spec.operation->streams_inputs() || input_bytes(spec) <= (16 << 20);
}

Footprint footprint_of(const Case& spec) {
  Footprint needs;
  const auto add = [](std::uint64_t& total, std::uint64_t bytes) {
    total = saturating_add(total, bytes);
  };
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    const Buffer& buffer = spec.buffers[i];
    add(needs.device_bytes, saturating_add(buffer.bytes(), 2 * guard_bytes));
    if (buffer.is_input() && buffer.is_output) add(needs.device_bytes, buffer.bytes());
    if (buffer.is_output && spec.soak_seconds > 0) add(needs.device_bytes, buffer.bytes());
    add(needs.disk_bytes, file_bytes(spec.files[i].save, buffer));
    if (spec.keep == Keep::all) add(needs.disk_bytes, file_bytes(spec.files[i].output, buffer));
  }
  if (holds_inputs(spec)) add(needs.host_bytes, input_bytes(spec));
  if (spec.verify != VerifyMode::off) {
    add(needs.host_bytes, spec.operation->reference_bytes(spec.verify == VerifyMode::sample));
  }
  const double checked_flops = spec.verify == VerifyMode::full ? spec.operation->flops() : 0;
  needs.seconds = 1e-3 + (static_cast<double>(needs.device_bytes) / 4e9) +
                  (static_cast<double>(needs.disk_bytes) / 1e9) + (checked_flops / 3e11) +
                  (spec.operation->flops() / 3e13) + spec.soak_seconds + (spec.timing ? 0.5 : 0);
  return needs;
}

}  // namespace gridrun
