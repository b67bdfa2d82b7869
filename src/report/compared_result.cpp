#include "report/compared_result.hpp"

#include <fmt/format.h>

#include "report/changes.hpp"
#include "report/result_text.hpp"

namespace gridrun {
namespace {

std::size_t hash_of(const std::string& text) { return std::hash<std::string>{}(text); }

std::size_t hash_of_digests(std::span<const ArrayRecord> arrays) {
  std::string all;
  for (const auto& [name, digest] : digests_of(arrays)) all.append(name).append(":").append(digest);
  return hash_of(all);
}

std::string format_arrays(std::span<const ArrayRecord> arrays) {
  std::string text;
  for (const ArrayRecord& array : arrays) {
    text +=
        fmt::format("{}{} {}", text.empty() ? "" : ", ", array.dtype, format_shape(array.shape));
  }
  return text;
}

}  // namespace

std::string format_layout(const CaseResult& result) {
  return fmt::format("{} of {} to {}", result.summary ? result.summary->dtype : "",
                     format_arrays(result.inputs), format_arrays(result.outputs));
}

ComparedRun::ComparedRun(const RunRecord& record) {
  results_.reserve(record.counts().total());
  record.for_each_decoded([&](const CaseResult& result) {
    const Measurements& measured = result.measured;
    results_.push_back({.row = results_.size(),
                        .key = result.key,
                        .id = result.name.id,
                        .job = shared(result.name.job),
                        .op = shared(result.summary ? result.summary->op : ""),
                        .place = shared(place_of(record.folder().manifest, result)),
                        .kind = shared(result.device ? result.device->kind : ""),
                        .model = shared(result.model()),
                        .uuid = shared(result.uuid()),
                        .launch = shared(launch_text(result)),
                        .cache = shared(measured.cache),
                        .time = measured.kernel_ms.value_or(TimingSummary()),
                        .layout = hash_of(format_layout(result)),
                        .inputs = hash_of_digests(result.inputs),
                        .outputs = hash_of_digests(result.outputs),
                        .status = result.status(),
                        .exact = result.is_exact(),
                        .throttled = measured.telemetry && measured.telemetry->throttled,
                        .has_metrics = !measured.metrics.empty(),
                        .is_point = result.key.index >= record.cases().size()});
  });
}

}  // namespace gridrun
