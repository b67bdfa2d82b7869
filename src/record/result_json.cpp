#include "record/result_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/invariant.hpp"
#include "record/json_fields.hpp"
#include "record/measurement_json.hpp"

namespace gridrun {
namespace {

template <class Enum>
Enum parse_name(const Json& object, const char* key, Enum last) {
  const Json& name = object.at(key);
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name.get_ref<const std::string&>() == name_of(static_cast<Enum>(value))) {
      return static_cast<Enum>(value);
    }
  }
  throw BadInput(fmt::format("its {} is unknown", key));
}

Json arrays_json(std::span<const ArrayRecord> arrays, bool are_outputs) {
  Json all = Json::object();
  for (const ArrayRecord& array : arrays) {
    Json& json = all[array.name];
    json = {{"dtype", array.dtype}, {"shape", array.shape}, {"digest", or_null(array.digest)}};
    if (are_outputs || !array.file.empty()) json["file"] = or_null(array.file);
    if (!array.file_digest.empty()) json["file_digest"] = array.file_digest;
    if (!array.first_elements.empty()) json["first_elements"] = array.first_elements;
    if (array.wrong) json["wrong"] = *array.wrong;
    if (!array.wanted_file.empty()) json["wanted_file"] = array.wanted_file;
  }
  return all;
}

std::vector<ArrayRecord> parse_arrays(const Json& all) {
  std::vector<ArrayRecord> arrays;
  for (const auto& [name, json] : all.items()) {
    ArrayRecord& array = arrays.emplace_back(ArrayRecord{name, json.at("dtype"), json.at("shape")});
    read_field(json, "digest", array.digest);
    read_field(json, "file", array.file);
    read_field(json, "file_digest", array.file_digest);
    read_field(json, "first_elements", array.first_elements);
    read_field(json, "wrong", array.wrong);
    read_field(json, "wanted_file", array.wanted_file);
  }
  return arrays;
}

// JSON has no infinity, and a margin just above 1 must not be rounded to one that passes.
Json error_json(double error) {
  const Json rounded = rounded_figure(std::min(error, std::numeric_limits<double>::max()));
  return error > 1 && rounded <= 1 ? Json(error) : rounded;
}

Json evidence_json(const Evidence& evidence) {
  const auto& tolerance = evidence.tolerance;
  Json json = {{"reference", evidence.reference},
               {"rule", name_of(evidence.rule)},
               {"rtol", tolerance ? Json(tolerance->rtol) : Json()},
               {"atol", tolerance ? Json(tolerance->atol) : Json()},
               {"max_error", error_json(evidence.max_error)},
               {"margin", error_json(evidence.margin)},
               {"blind", rounded_figure(evidence.blind)}};
  if (tolerance && tolerance->ulp > 0) json["ulp"] = tolerance->ulp;
  if (tolerance && tolerance->of_change) json["relative_to"] = "change";
  if (!evidence.model.empty()) json["model"] = evidence.model;
  return json;
}

Evidence parse_evidence(const std::string& output, const Json& json) {
  Evidence evidence{.output = output,
                    .reference = json.at("reference"),
                    .rule = parse_name(json, "rule", Rule::tolerance),
                    .max_error = json.at("max_error"),
                    .margin = json.at("margin"),
                    .blind = json.at("blind"),
                    .model = json.value("model", "")};
  if (find_field(json, "rtol")) {
    evidence.tolerance = {json["rtol"], json.at("atol"), json.value("ulp", 0.0),
                          json.contains("relative_to")};
  }
  return evidence;
}

Json verify_json(const CaseResult& result) {
  if (!result.verify) return nullptr;
  const Verification& verify = *result.verify;
  Json json = {{"mode", name_of(verify.mode)},
               {"checked", verify.checked},
               {"mismatches", verify.mismatches}};
  if (verify.exact_tests > 0) json["probes"] = verify.exact_tests;
  const std::optional<Rule> rule = result.rule();
  json["rule"] = rule ? Json(name_of(*rule)) : Json();
  json["margin"] = rule ? error_json(result.margin().value_or(0)) : Json();
  json["launches"] = verify.launches;
  json["outputs"] = Json::object();
  for (const Evidence& evidence : result.evidence) {
    json["outputs"][evidence.output] = evidence_json(evidence);
  }
  return json;
}

void parse_verify(const Json& json, CaseResult& result) {
  Verification& verify = result.verify.emplace();
  verify.mode = parse_name(json, "mode", VerifyMode::off);
  read_field(json, "checked", verify.checked);
  read_field(json, "mismatches", verify.mismatches);
  read_field(json, "probes", verify.exact_tests);
  read_field(json, "launches", verify.launches);
  if (const Json* const outputs = find_field(json, "outputs")) {
    for (const auto& [name, evidence] : outputs->items()) {
      result.evidence.push_back(parse_evidence(name, evidence));
    }
  }
}

Json findings_json(std::span<const Finding> findings) {
  Json all = Json::array();
  for (const auto& [kind, reason, place, message, other] : findings) {
    all.push_back({{"kind", kind},
                   {"severity", reason ? "error" : "warning"},
                   {"file", place.file},
                   {"line", place.line},
                   {"message", message}});
    if (other) all.back()["other"] = {{"file", other->file}, {"line", other->line}};
  }
  return all;
}

Finding parse_finding(const Json& json) {
  const auto place_in = [](const Json& it) { return SourceLine{it.at("file"), it.at("line")}; };
  Finding finding{.kind = json.at("kind"), .place = place_in(json), .message = json.at("message")};
  if (json.at("severity") == "error") finding.reason = parse_reason(finding.kind);
  if (json.contains("other")) finding.other = place_in(json["other"]);
  return finding;
}

Json process_json(const ProcessRecord& process) {
  return {{"exit", process.status >= 0 ? Json(process.status) : Json()},
          {"signal", process.status < 0 ? Json(-process.status) : Json()},
          {"seconds", std::round(process.seconds * 1e6) / 1e6},
          {"stdout", process.output_file},
          {"stderr", process.error_file}};
}

ProcessRecord parse_process(const Json& json) {
  const Json* const signal = find_field(json, "signal");
  return {signal ? -signal->get<std::uint8_t>() : json.at("exit").get<int>(), json.at("seconds"),
          json.at("stdout"), json.at("stderr")};
}

void write_tuning(const CaseResult& result, Json& json) {
  if (const auto& baseline = result.baseline) {
    json["baseline"] = {{"name", baseline->name},
                        {"status", name_of(baseline->status)},
                        {"kernel_ms", or_null(baseline->kernel_ms)}};
    json["speedup"] = rounded_figure(result.speedup());
  }
  if (const auto& tune = result.tune) {
    json["tune"] = {{"step", tune->step},
                    {"search_ms", or_null(tune->search_ms)},
                    {"seconds", tune->seconds},
                    {"turns", tune->turns}};
  }
}

void read_tuning(const Json& json, CaseResult& result) {
  if (const Json* const baseline = find_field(json, "baseline")) {
    result.baseline = {baseline->at("name"), parse_name(*baseline, "status", Status::skipped)};
    read_field(*baseline, "kernel_ms", result.baseline->kernel_ms);
  }
  if (const Json* const tune = find_field(json, "tune")) {
    result.tune = {
        .step = tune->at("step"), .seconds = tune->at("seconds"), .turns = tune->at("turns")};
    read_field(*tune, "search_ms", result.tune->search_ms);
  }
}

// The recorded status is put back as what it follows from.
void restore_status(Status status, const Json& json, CaseResult& result) {
  std::string message;
  read_field(json, "message", message);
  result.ran = status != Status::not_run && status != Status::skipped;
  if (status == Status::not_run) result.why_not_run = std::move(message);
  const auto cause = [&] {
    return Failure{parse_reason(json.at("reason").get<std::string>()), json.at("message")};
  };
  if (status == Status::failed) result.failure = cause();
  if (status == Status::skipped) result.skipped = cause();
  if (status == Status::unverified) result.evidence.clear();
  if (status == Status::passed && result.status() != Status::passed) {
    result.evidence.assign(std::max<std::size_t>(result.outputs.size(), 1), {});
    for (std::size_t i = 0; i < result.outputs.size(); ++i) {
      result.evidence[i].output = result.outputs[i].name;
    }
  }
}

}  // namespace

ResultLine encode_result(const CaseResult& result) {
  const Status status = result.status();
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(40);  // growing would copy every value
  json["case"] = result.name.id;
  json["job"] = result.name.job;
  json["sweep"] = result.name.sweep;
  json["index"] = result.key.index;
  json["shard"] = result.key.shard;
  json["slot"] = result.key.slot;
  json["round"] = result.round;
  json["status"] = name_of(status);
  json["reason"] = or_null(std::string(result.reason()));
  json["message"] = or_null(result.message());
  json["warnings"] = result.warnings;
  json["exact"] = result.summary ? Json(result.summary->exact) : Json();
  if (result.summary) json["code"] = name_of(result.summary->origin);
  json["device"] = or_null(result.device);
  json["host"] = or_null(result.host);
  json["launch"] = or_null(result.launch);
  json["verify"] = verify_json(result);
  json["kernel_ms"] = or_null(result.measured.kernel_ms);
  json["inputs"] = arrays_json(result.inputs, false);
  json["outputs"] = arrays_json(result.outputs, true);
  if (result.summary) {
    json["op"] = result.summary->op;
    json["dtype"] = result.summary->dtype;
    json["seed"] = result.summary->seed;
    if (const auto& split_k = result.summary->split_k) json["split_k"] = *split_k;
  }
  if (result.emulated) json["emulated"] = true;
  if (!result.findings.empty()) json["findings"] = findings_json(result.findings);
  if (result.process) json["process"] = process_json(*result.process);
  write_measurements(result.measured, json);
  write_tuning(result, json);
  if (!result.node.empty()) json["node"] = result.node;
  return {{result.key, result.round, status}, to_text(json)};
}

CaseResult ResultLine::decode() const {
  const Json json = parse_json(text);
  CaseResult result{{json.at("case"), json.at("job"), json.at("sweep")}, key, round};
  read_field(json, "device", result.device);
  read_field(json, "host", result.host);
  read_field(json, "node", result.node);
  read_field(json, "warnings", result.warnings);
  read_field(json, "emulated", result.emulated);
  read_field(json, "launch", result.launch);
  if (json.contains("op")) {
    result.summary = {json["op"], json.at("dtype"), json.at("seed"), json.at("exact")};
    read_field(json, "split_k", result.summary->split_k);
    if (json.contains("code")) result.summary->origin = parse_name(json, "code", Origin::tuned);
  }
  result.inputs = parse_arrays(json.at("inputs"));
  result.outputs = parse_arrays(json.at("outputs"));
  if (const Json* const verify = find_field(json, "verify")) parse_verify(*verify, result);
  if (const Json* const findings = find_field(json, "findings")) {
    for (const Json& finding : *findings) result.findings.push_back(parse_finding(finding));
  }
  if (const Json* const process = find_field(json, "process"))
    result.process = parse_process(*process);
  result.measured = read_measurements(json);
  read_tuning(json, result);
  restore_status(status, json, result);
  return result;
}

bool ResultLine::may_name_files() const { return text.find(R"("file":")") != std::string::npos; }

bool ResultLine::may_have_printed_elements() const {
  return text.find(R"("first_elements")") != std::string::npos;
}

bool ResultLine::may_be_timed() const { return text.find(R"("q1":)") != std::string::npos; }

bool ResultLine::may_have_timing() const { return text.find(R"("cache":")") != std::string::npos; }

bool ResultLine::may_have_warnings() const {
  return text.find(R"("warnings":[")") != std::string::npos;
}

bool is_result(std::string_view line) {
  // Results are the bulk, and gridrun's own are known without parsing.
  return line.starts_with(R"({"case":)") || parse_record(line, 1).contains("case");
}

void require_count(const Json& count, std::uint64_t limit) {
  if (!count.is_number_unsigned() || count > limit) throw BadInput("a count is out of range");
}

std::pair<ResultHeading, std::string> parse_result_heading(std::string_view line) {
  const Json fields = parse_record(line, 1);
  if (!fields.contains("case")) throw BadInput("it is not a result");
  const Status status = parse_name(fields, "status", Status::skipped);
  require_count(fields.at("index"), max_case_index);
  for (const char* const key : {"shard", "round"}) require_count(fields.at(key), max_cases);
  require_count(fields.at("slot"), max_slots);
  return {{{fields["index"], fields["shard"], fields["slot"]}, fields["round"], status},
          fields["case"]};
}

ResultTemplate::ResultTemplate(const CaseResult& common) : common_(encode_result(common)) {
  GRIDRUN_INVARIANT(common.name.id.empty() && common.name.sweep.empty());
  common_.text.erase(0, common_.text.find(R"("round":)"));
}

ResultLine ResultTemplate::encode(const CaseName& name, const ResultKey& key) const {
  return {{key, common_.round, common_.status},
          fmt::format(R"({{"case":{},"job":{},"sweep":{},"index":{},"shard":{},"slot":{},{})",
                      to_text(name.id), to_text(name.job), to_text(name.sweep), key.index,
                      key.shard, key.slot, common_.text)};
}

}  // namespace gridrun
