#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.hpp"
#include "cli/running.hpp"
#include "device/devices.hpp"
#include "execute/footprint.hpp"
#include "record/json_fields.hpp"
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
  std::optional<std::size_t> last_unit;  // one point stands for its search
  plan.validate(plan.indices_to_validate(), [&](std::size_t index, const Case& spec) {
    if (!spec.cannot_launch.empty() ||
        std::exchange(last_unit, plan.unit_of(index)) == plan.unit_of(index))
      return;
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

// A row for each plain case, and one for each search.
class Listing {
 public:
  Listing(const Plan& plan, bool as_json) : plan_(plan), as_json_(as_json) {}

  void add(std::size_t index, const Case& spec) {
    const Footprint needs = footprint_of(spec);
    most_ = {std::max(most_.device_bytes, needs.device_bytes),
             std::max(most_.host_bytes, needs.host_bytes)};
    const std::optional<std::size_t> search = plan_.search_of(index);
    if (search && search == last_search_) return;
    last_search_ = search;
    count_ += search ? plan_.most_cases(*search) : 1;
    const std::string_view dtype = spec.program.process() ? "" : name_of(spec.dtype);
    if (!as_json_) {
      table_.add({search ? plan_.searches()[*search].name.id : plan_.id(index), spec.program.name,
                  std::string(dtype), format_shape(listed_shape(spec)),
                  format_bytes(needs.device_bytes), format_bytes(needs.host_bytes),
                  format_bytes(needs.disk_bytes), search ? describe(*search) : ""});
    } else if (search) {
      const auto& [name, first, points] = plan_.searches()[*search];
      searches_.push_back({{"search", name.id},
                           {"job", name.job},
                           {"sweep", name.sweep},
                           {"points", points},
                           {"most_cases", plan_.most_cases(*search)},
                           {"most_seconds", or_null(plan_.tuning(*search).most_seconds())}});
    } else {
      fmt::format_to(
          std::back_inserter(json_cases_),
          R"({}    {{"case":{},"job":{},"sweep":{},"op":{},"dtype":"{}","shape":{},"device_bytes":{},"host_bytes":{},"disk_bytes":{}}})",
          json_cases_.empty() ? "\n" : ",\n", to_text(plan_.id(index)),
          to_text(plan_.job(index).name), to_text(plan_.name(index).sweep),
          to_text(spec.program.name), dtype, format_shape(listed_shape(spec)), needs.device_bytes,
          needs.host_bytes, needs.disk_bytes);
    }
  }

  void print_all(const Preflight& preflight) const {
    if (as_json_) {
      print(
          fmt::format("{{\n  \"name\": {},\n  \"count\": {},\n  \"device_bytes\": {},\n  "
                      "\"host_bytes\": {},\n  \"disk_bytes\": {},\n  \"notes\": {},\n  "
                      "\"searches\": {},\n  \"cases\": [",
                      to_text(plan_.file().name), count_, most_.device_bytes, most_.host_bytes,
                      preflight.disk_bytes, to_text(preflight.file_notes), to_text(searches_)));
      print(json_cases_);
      print("\n  ]\n}\n");
      return;
    }
    print(table_.text());
    print(fmt::format(
        "\n{}: at most {} of device memory and {} of host memory at a time, and {} of disk\n",
        last_search_ ? "up to " + counted(count_, "case") : counted(count_, "valid case"),
        format_bytes(most_.device_bytes), format_bytes(most_.host_bytes),
        format_bytes(preflight.disk_bytes)));
  }

 private:
  [[nodiscard]] std::string describe(std::size_t search) const {
    const std::string points = counted(plan_.searches()[search].points, "point");
    const std::optional<double> seconds = plan_.tuning(search).most_seconds();
    return seconds ? fmt::format("{:g} s among {}", *seconds, points)
                   : fmt::format("{} of {}", plan_.most_cases(search), points);
  }

  const Plan& plan_;
  bool as_json_;
  Table table_{
      {"case", "op", "dtype", "output", ">device memory", ">host memory", ">disk", "search"}};
  std::string json_cases_;  // text, not a tree of a million objects
  Json searches_ = Json::array();
  std::optional<std::size_t> last_search_;
  std::uint64_t count_ = 0;
  Footprint most_;
};

int check_job_file(const Invocation& invocation) {
  Plan plan = plan_from(invocation);
  const DeviceChoice device = manifest_from(invocation, plan.file().device).device;
  Listing listing(plan, invocation.wants_json());
  const Preflight preflight =
      preflight_with_notes(plan, device, std::bind_front(&Listing::add, &listing));
  if (device.kind == DeviceChoice::Kind::cpu) require_interpretable(plan);
  require_compiled(preflight);
  listing.print_all(preflight);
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
