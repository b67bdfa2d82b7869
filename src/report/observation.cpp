#include "report/observation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/summary.hpp"

namespace gridrun {
namespace {

std::string extents_text(const Json& extents) {
  std::vector<std::uint64_t> sizes = extents;
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string layout_of(const Json& result) {
  std::string layout = text_at(result, "/dtype");
  for (const char* const side : {"inputs", "outputs"}) {
    for (const Json& array : result.at(side)) {
      layout += " " + text_at(array, "/dtype") + text_at(array, "/shape");
    }
  }
  return layout;
}

KernelTime kernel_time_of(const Json& result) {
  const Json& time = result.at("kernel_ms");
  if (!time.is_object()) return {};
  const double median = time.at("median");
  return {.median = median,
          .low = time.value("q1", median),
          .high = time.value("q3", median),
          .samples = time.at("samples"),
          .cache = text_at(result, "/cache"),
          .throttled = text_at(result, "/telemetry/throttled") == "true"};
}

}  // namespace

std::optional<double> number_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  if (!json.contains(path) || !json[path].is_number()) return std::nullopt;
  return json[path].get<double>();
}

std::string launch_text(const Json& result) {
  const Json& launch = result.at("launch");
  if (!launch.is_object()) return "auto";
  const std::uint64_t shared = launch.value("shared", std::uint64_t{0});
  return fmt::format("grid {} x block {}{}", extents_text(launch.at("grid")),
                     extents_text(launch.at("block")),
                     shared > 0 ? fmt::format(", {} B shared", shared) : "");
}

std::vector<Observation> observe(const RunRecord& record) {
  std::vector<Observation> observations;
  record.for_each_result([&](const Result& result) {
    const Json fields = result.json();
    const bool failed = result.status == Status::failed;
    observations.push_back({.row = observations.size(),
                            .id = fields.at("case"),
                            .job = fields.at("job"),
                            .place = place_of(record.folder().manifest, fields),
                            .model = text_at(fields, "/device/name"),
                            .uuid = text_at(fields, "/device/uuid"),
                            .status = result.status,
                            .reason = text_at(fields, "/reason"),
                            .message = text_at(fields, "/message"),
                            .repeat = failed ? repeat_command(record.folder().path, fields) : "",
                            .exact = fields.at("exact") == true,
                            .inputs = digests_of(fields.at("inputs")),
                            .outputs = digests_of(fields.at("outputs")),
                            .layout = layout_of(fields),
                            .launch = launch_text(fields),
                            .time = kernel_time_of(fields)});
  });
  return observations;
}

}  // namespace gridrun
