#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/running.hpp"
#include "execute/footprint.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// The shape of the first output.
Shape listed_shape(const Case& spec) {
  if (spec.program.process()) return {};
  return std::ranges::find(spec.buffers, true, &Buffer::is_output)->shape;
}

int check_job_file(const Invocation& invocation) {
  Plan plan = plan_from(invocation);
  Table table({"case", "op", "dtype", "output", ">device memory", ">host memory", ">disk"});
  // Text, not a tree of a million objects.
  std::string json_cases;
  Footprint most;
  const Preflight preflight =
      preflight_with_notes(plan, plan.file().device, [&](std::size_t index, const Case& spec) {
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
          {set_option, only_option},
          check_job_file};
}

}  // namespace gridrun
