#include "run/case_run.hpp"

#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "device/geometry.hpp"
#include "record/journal.hpp"
#include "run/case_result.hpp"
#include "run/soak.hpp"

namespace gridrun {
namespace {

class CaseRun {
 public:
  CaseRun(const Case& spec, const CaseContext& context, Json& result)
      : spec_(spec),
        context_(context),
        result_(result),
        id_(printable(result.value("case", ""))),
        mode_(spec.verify) {
    // Nothing is compared with itself: there the blocked product is the kernel.
    if (mode_ == VerifyMode::full && !context.on_gpu && !spec.launch &&
        spec.operation->cpu_runs_reference()) {
      mode_ = VerifyMode::sample;
    }
  }

  void run() {
    const Stopwatch elapsed;
    describe_case(spec_, result_);
    for (const std::string& note : spec_.notes) spdlog::info("{}: {}", id_, printable(note));
    try {
      if (spec_.operation->needs_gpu() && !context_.on_gpu) {
        throw BadInput("a job with its own kernel needs a GPU");
      }
      execute();
      result_["status"] = name_of(mode_ == VerifyMode::off ? Status::unverified : Status::passed);
    } catch (const CaseFailure& failure) {
      failure_ = {failure.reason(), failure.what()};
    } catch (const std::bad_alloc&) {
      failure_ = {Reason::memory, "the host ran out of memory"};
    } catch (const BadInput& problem) {
      result_["message"] = problem.what();
    }
    if (failure_) describe_failure(*failure_, result_);
    describe_stages(clock_, elapsed.seconds(), result_);
  }

 private:
  [[nodiscard]] Device& device() const { return *context_.device.get(); }

  void log_stage(Stage stage, std::string_view detail = "") const {
    if (clock_.seconds(stage) == 0) return;
    spdlog::info("{}: {} {}{}", id_, stage_names.at(static_cast<std::size_t>(stage)),
                 format_seconds(clock_.seconds(stage)), detail);
  }

  void require_memory() const {
    // Preparing a case that any GPU can hold need not wait for the GPU to say so.
    constexpr std::uint64_t surely_fits = std::uint64_t{2} << 30;
    if (!context_.on_gpu || footprint_of(spec_).device_bytes > surely_fits) {
      Rig::require_memory(device(), spec_);
    }
    require_host_memory(spec_, context_.on_gpu);
  }

  Rig& rig() {
    if (!rig_) rig_.emplace(device(), spec_, clock_, context_.heartbeat);
    return *rig_;
  }

  void execute() {
    if (spec_.operation->needs_gpu()) {
      const DeviceInfo& gpu = device().info();
      const auto resources =
          clock_.during(Stage::compile, [&] { return spec_.operation->load(gpu); });
      if (resources) describe_resources(*resources, result_);
      log_stage(Stage::compile);
    }
    require_memory();
    // Probes come first, so that the device is left with the job's own inputs.
    const std::optional<Failure> probe_failure = run_probes();
    const Trial trial = prepare(nullptr);
    describe_inputs(rig().upload(trial, context_.case_folder));
    TimingSummary timing = summarise({launch()});
    const bool outputs_kept = verify(trial);
    if (!failure_) failure_ = probe_failure;
    if (!failure_ && (spec_.timing || spec_.soak_seconds > 0)) repeat_launches(trial, timing);
    if (context_.sanitize) failure_ = context_.sanitize(failure_);
    if (failure_ && spec_.keep == Keep::failed && !outputs_kept) {
      describe_outputs(rig().inspect(trial, Rig::Depth::outputs_unchecked, context_.case_folder));
    }
    log_stage(Stage::write);
    if (rig().launch_shape() || !spec_.operation->needs_gpu()) {
      describe_speed(rig(), timing, clock_, result_);
    }
  }

  std::optional<Failure> run_probes() {
    if (mode_ == VerifyMode::off) return std::nullopt;
    std::size_t count = 0;
    for (const Probe& probe : spec_.operation->probes(spec_.seed)) {
      const Trial trial = prepare(&probe);
      rig().upload(trial, {});
      rig().launch(Poison::first);
      std::optional<Failure> failure = judge_launch(rig(), trial).failure;
      result_["verify"]["probes"] = ++count;
      spdlog::info("{}: probe with {}: {}", id_, probe.name, failure ? "failed" : "passed");
      if (!failure) continue;
      failure->message =
          fmt::format("in the exact probe with {}, {}", probe.name, failure->message);
      return failure;
    }
    return std::nullopt;
  }

  Trial prepare(const Probe* probe) {
    Trial trial = prepare_inputs(spec_, probe, clock_);
    trial.expectations = prepare_expectations(spec_, trial, mode_, clock_, context_.heartbeat);
    return trial;
  }

  void describe_inputs(const std::vector<ArrayRecord>& records) {
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (spec_.buffers[i].is_input()) {
        describe_array(spec_.buffers[i], records[i], "inputs", context_.run_folder, result_);
      }
    }
    log_stage(Stage::generate);
    log_stage(Stage::load);
    log_stage(Stage::upload, ", " + format_bytes(rig().bytes_uploaded()));
  }

  double launch() {
    const std::optional<LaunchShape>& shape = rig().launch_shape();
    if (shape) describe_launch(*shape, result_);
    spdlog::info("{}: launch {}", id_, shape ? format_launch(*shape) : "without a grid");
    const double milliseconds = rig().launch(Poison::first);
    spdlog::info("{}: kernel {}", id_, format_seconds(milliseconds / 1e3));
    return milliseconds;
  }

  void describe_outputs(const Inspection& seen) {
    for (std::size_t i = 0; i < seen.size(); ++i) {
      if (spec_.buffers[i].is_output) {
        describe_array(spec_.buffers[i], seen[i].record, "outputs", context_.run_folder, result_);
      }
    }
  }

  // Returns whether the outputs were written.
  bool verify(const Trial& trial) {
    const Verdict verdict =
        judge_launch(rig(), trial, spec_.keep == Keep::none ? Path() : context_.case_folder,
                     spec_.keep == Keep::all);
    failure_ = verdict.failure;
    describe_outputs(verdict.inspection);
    describe_verdict(spec_, mode_, verdict, result_);
    log_stage(Stage::download, ", " + format_bytes(rig().bytes_downloaded()));
    log_stage(Stage::verify,
              fmt::format(", {} checked, {} wrong", verdict.checked, verdict.mismatches));
    return std::ranges::any_of(
        verdict.inspection, [](const BufferReport& report) { return !report.record.file.empty(); });
  }

  void repeat_launches(const Trial& trial, TimingSummary& timing) {
    TelemetryLog telemetry(device().info());
    // The soak needs the verified result still on the device.
    if (spec_.soak_seconds > 0) {
      SoakOutcome outcome = soak(rig(), trial, telemetry);
      spdlog::info("{}: soak, {} launches", id_, to_text(outcome.record["launches"]));
      result_["soak"] = std::move(outcome.record);
      failure_ = std::move(outcome.failure);
    }
    if (spec_.timing && !failure_) {
      timing = time_launches(rig(), *spec_.timing, telemetry);
      result_["cache"] = spec_.timing->cold_cache ? "cold" : "warm";
      spdlog::info("{}: timing, median {} of {}", id_, format_seconds(timing.median / 1e3),
                   counted(timing.samples, "sample"));
    }
    result_["telemetry"] = telemetry.json();
    if (std::optional<Failure> strays = judge_guards(spec_, rig().inspect_guards())) {
      failure_ = std::move(strays);
    }
  }

  const Case& spec_;
  const CaseContext& context_;
  Json& result_;
  std::string id_;
  VerifyMode mode_;
  StageClock clock_;
  std::optional<Rig> rig_;
  std::optional<Failure> failure_;
};

}  // namespace

void run_case(const Case& spec, const CaseContext& context, Json& result) {
  CaseRun(spec, context, result).run();
}

}  // namespace gridrun
