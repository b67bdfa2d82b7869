#include "run/case_result.hpp"

#include "record/journal.hpp"
#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

double three_decimals(double value) { return std::round(value * 1e3) / 1e3; }

// To four significant digits. Null where nothing was timed.
Json rate(double amount, double seconds, double unit) {
  if (amount <= 0 || seconds <= 0) return nullptr;
  const double value = amount / seconds / unit;
  const double scale = std::pow(10, std::max(0.0, 3 - std::floor(std::log10(value))));
  return std::round(value * scale) / scale;
}

Json wrong_elements(const Findings& findings) {
  constexpr std::size_t listed = 8;
  Json first = Json::array();
  for (const WrongElement& element :
       std::span(findings.examples).first(std::min(listed, findings.examples.size()))) {
    first.push_back({{"index", element.index},
                     {"got", format_bits(findings.dtype, element.got_bits)},
                     {"wanted", format_bits(findings.dtype, element.want_bits)}});
  }
  return {{"count", findings.wrong},
          {"first", first},
          {"map",
           {{"rows", findings.map_rows()},
            {"columns", findings.map_columns()},
            {"counts", findings.map}}}};
}

}  // namespace

Json to_json(const DeviceInfo& device) {
  Json json = {{"kind", device.is_gpu ? "gpu" : "cpu"}, {"name", device.name}, {"uuid", nullptr}};
  if (device.is_gpu) json.update({{"uuid", device.uuid}, {"index", device.index}});
  return json;
}

void describe_case(const Case& spec, Json& result) {
  result["op"] = spec.op;
  result["dtype"] = name_of(spec.dtype);
  result["seed"] = spec.seed;
  result["exact"] = spec.operation->exact();
  result["verify"] = {{"mode", name_of(spec.verify)}, {"checked", 0}, {"mismatches", 0}};
  if (spec.launch) describe_launch(*spec.launch, result);
  for (const Buffer& buffer : spec.buffers) {
    Json array = {{"dtype", name_of(buffer.dtype)}, {"shape", buffer.shape}, {"digest", nullptr}};
    if (buffer.is_input()) result["inputs"][buffer.name] = array;
    array["file"] = nullptr;
    if (buffer.is_output) result["outputs"][buffer.name] = std::move(array);
  }
}

void describe_launch(const LaunchShape& shape, Json& result) {
  result["launch"] = {{"grid", shape.grid}, {"block", shape.block}, {"shared", shape.shared_bytes}};
}

void describe_resources(const KernelResources& resources, Json& result) {
  result["kernel"] = {
      {"registers", resources.registers},
      {"spill_bytes", resources.spill_bytes ? Json(*resources.spill_bytes) : Json()},
      {"local_bytes", resources.local_bytes},
      {"static_shared_bytes", resources.static_shared_bytes}};
}

void describe_array(const Buffer& buffer, const ArrayRecord& record, const char* side,
                    const Path& run_folder, Json& result) {
  Json& array = result[side][buffer.name];
  array["digest"] = record.digest;
  if (!record.file.empty()) {
    array["file"] = record.file.native().substr(run_folder.native().size() + 1);
  }
  if (!record.file_digest.empty()) array["file_digest"] = record.file_digest;
  if (!record.first_elements.empty()) array["first_elements"] = record.first_elements;
}

void describe_verdict(const Case& spec, VerifyMode mode, const Verdict& verdict, Json& result) {
  Json& verify = result["verify"];
  verify["mode"] = name_of(mode);
  verify["checked"] = verdict.checked;
  verify["mismatches"] = verdict.mismatches;
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    const Findings& findings = verdict.inspection[i].findings;
    if (spec.buffers[i].is_output && findings.wrong > 0) {
      result["outputs"][spec.buffers[i].name]["wrong"] = wrong_elements(findings);
    }
  }
}

void describe_speed(const Rig& rig, const TimingSummary& timing, const StageClock& clock,
                    Json& result) {
  double bytes = 0;
  for (const Buffer& buffer : rig.spec().buffers) {
    bytes += static_cast<double>(buffer.bytes()) * (buffer.is_input() && buffer.is_output ? 2 : 1);
  }
  result["kernel_ms"] = to_json(timing);
  result["rates"] = {
      {"gb_per_s", rate(bytes, timing.median / 1e3, 1e9)},
      {"tflop_per_s", rate(rig.spec().operation->flops(), timing.median / 1e3, 1e12)},
      {"upload_gb_per_s",
       rate(static_cast<double>(rig.bytes_uploaded()), clock.seconds(Stage::upload), 1e9)},
      {"download_gb_per_s",
       rate(static_cast<double>(rig.bytes_downloaded()), clock.seconds(Stage::download), 1e9)}};
}

void describe_stages(const StageClock& clock, double total_seconds, Json& result) {
  Json& stages = result["stage_ms"] = Json::object();
  for (std::size_t stage = 0; stage < stage_names.size(); ++stage) {
    const double seconds = clock.seconds(static_cast<Stage>(stage));
    if (seconds > 0) stages[std::string(stage_names[stage])] = three_decimals(seconds * 1e3);
  }
  stages["total"] = three_decimals(total_seconds * 1e3);
}

void describe_failure(const Failure& failure, Json& result) {
  result["status"] = name_of(Status::failed);
  result["reason"] = name_of(failure.reason);
  result["message"] = failure.message;
}

}  // namespace gridrun
