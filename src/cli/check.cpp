#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.hpp"
#include "cli/running.hpp"
#include "device/devices.hpp"
#include "execute/footprint.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// The shape of the first output.
Shape listed_shape(const Case& spec) {
  const auto output = std::ranges::find(spec.buffers, true, &Buffer::is_output);
  return output == spec.buffers.end() ? Shape() : output->shape;
}

// Names, once each, what the CPU would refuse to run.
void require_interpretable(Plan& plan) {
  const std::unique_ptr<Device> cpu = open_cpu();
  std::map<std::string, std::string> first_cases;
  plan.validate(plan.all_indices(), [&](std::size_t index, const Case& spec) {
    try {
      if (spec.program.user_kernel()) cpu->load(spec.program, spec.buffers);
      const OutsideProcess* const process = spec.program.process();
      if (process && process->build) cpu->build(*process->build, {});
    } catch (const BadInput& obstacle) {
      first_cases.emplace(obstacle.what(), plan.id(index));
    } catch (const CaseFailure&) {
      return;  // code that does not compile is reported with nvcc's own words
    }
  });
  std::vector<std::string> lines;
  lines.reserve(first_cases.size());
  for (const auto& [obstacle, id] : first_cases)
    lines.push_back(fmt::format("{}: {}", id, obstacle));
  if (!lines.empty()) throw BadInput(fmt::to_string(fmt::join(lines, "\n")));
}

int check_job_file(const Invocation& invocation) {
  Plan plan = plan_from(invocation);
  const DeviceChoice device = manifest_from(invocation, plan.file().device).device;
  Table table({"case", "op", "dtype", "output", ">device memory", ">host memory", ">disk"});
  // Text, not a tree of a million objects.
  std::string json_cases;
  Footprint most;
  const Preflight preflight =
      preflight_with_notes(plan, device, [&](std::size_t index, const Case& spec) {
        const Footprint needs = footprint_of(spec);
        most = {std::max(most.device_bytes, needs.device_bytes),
                std::max(most.host_bytes, needs.host_bytes)};
        const std::string_view dtype = spec.program.process() ? "" : name_of(spec.dtype);
        if (!invocation.wants_json()) {
          table.add({plan.id(index), spec.program.name, std::string(dtype),
                     format_shape(listed_shape(spec)), format_bytes(needs.device_bytes),
                     format_bytes(needs.host_bytes), format_bytes(needs.disk_bytes)});
          return;
        }
        fmt::format_to(
            std::back_inserter(json_cases),
            R"({}    {{"case":{},"job":{},"sweep":{},"op":{},"dtype":"{}","shape":{},"device_bytes":{},"host_bytes":{},"disk_bytes":{}}})",
            json_cases.empty() ? "\n" : ",\n", to_text(plan.id(index)),
            to_text(plan.job(index).name), to_text(plan.name(index).sweep),
            to_text(spec.program.name), dtype, format_shape(listed_shape(spec)), needs.device_bytes,
            needs.host_bytes, needs.disk_bytes);
      });
  if (device.kind == DeviceChoice::Kind::cpu) require_interpretable(plan);
  require_compiled(preflight);

  if (invocation.wants_json()) {
    print(
        fmt::format("{{\n  \"name\": {},\n  \"count\": {},\n  \"device_bytes\": {},\n  "
                    "\"host_bytes\": {},\n  \"disk_bytes\": {},\n  \"notes\": {},\n  \"cases\": [",
                    to_text(plan.file().name), plan.size(), most.device_bytes, most.host_bytes,
                    preflight.disk_bytes, to_text(preflight.file_notes)));
    print(json_cases);
    print("\n  ]\n}\n");
  } else {
    print(table.text());
    print(fmt::format(
        "\n{}: at most {} of device memory and {} of host memory at a time, and {} of disk\n",
        counted(plan.size(), "valid case"), format_bytes(most.device_bytes),
        format_bytes(most.host_bytes), format_bytes(preflight.disk_bytes)));
  }
  return exit_ok;
}

}  // namespace

Subcommand check_command() {
  return {"check",
          "FILE",
          "validate a job file without a GPU, and list its cases",
          {device_option, set_option, only_option},
          check_job_file};
}

}  // namespace gridrun
