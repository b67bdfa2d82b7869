#include "execute/case_run.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.hpp"
#include "case/geometry.hpp"
#include "execute/array_sink.hpp"
#include "execute/emulation.hpp"
#include "execute/footprint.hpp"
#include "execute/hardware_test.hpp"
#include "execute/launch_check.hpp"
#include "execute/process_case.hpp"
#include "execute/result_parts.hpp"
#include "execute/soak.hpp"
#include "execute/timing.hpp"
#include "execute/upload.hpp"
#include "execute/warnings.hpp"

namespace gridrun {
namespace {

// Nothing is compared with itself: where the kernel is the full reference's own code, a sample is
// checked by other code.
VerifyMode mode_on(const Device& device, const Case& spec) {
  const auto* const builtin = std::get_if<BuiltinKernel>(&spec.program.code);
  const bool is_reference = builtin != nullptr && device.version_of(*builtin).is_reference;
  return is_reference && spec.options.verify == VerifyMode::full ? VerifyMode::sample
                                                                 : spec.options.verify;
}

class CaseRun {
 public:
  CaseRun(const Case& spec, const CaseContext& context, CaseResult& result)
      : spec_(spec),
        context_(context),
        device_(context.device),
        result_(result),
        shared_(context.shared_work ? *context.shared_work : own_work_),
        id_(printable(result.name.id)),
        verify_{.mode = spec.options.verify} {}

  void run() {
    const Stopwatch elapsed;
    result_.set_case(spec_);
    for (const std::string& note : spec_.notes) spdlog::info("{}: {}", id_, printable(note));
    try {
      if (const auto obstacle = device_.cannot_run(spec_.program)) throw BadInput(*obstacle);
      if (!spec_.cannot_launch.empty()) throw CaseFailure(Reason::launch, spec_.cannot_launch);
      shared_.start(spec_, result_.name.id);
      execute();
      result_.ran = true;
    } catch (const LaunchRefused& refusal) {
      result_.failure = {spec_.is_tuned ? Reason::launch : refusal.reason(), refusal.what()};
    } catch (const CaseFailure& failure) {
      result_.failure = {failure.reason(), failure.what()};
    } catch (const std::bad_alloc&) {
      result_.failure = {Reason::memory, "the host ran out of memory"};
    } catch (const BadInput& problem) {
      result_.why_not_run = problem.what();
    }
    if (loaded_) {
      add_findings(spec_, loaded_->findings, result_.findings);
      if (verify_.mode != VerifyMode::off) verify_.launches = loaded_->launches_compared;
    }
    std::ranges::copy(warnings_from(result_.findings), std::back_inserter(result_.warnings));
    result_.verify = verify_;
    result_.measured.stage_ms = stage_times(clock_, elapsed.seconds());
  }

 private:
  void log_stage(Stage stage, std::string_view detail = "") const {
    if (clock_.seconds(stage) == 0) return;
    spdlog::info("{}: {} {}{}", id_, stage_names.at(static_cast<std::size_t>(stage)),
                 format_seconds(clock_.seconds(stage)), detail);
  }

  // Put off until it is needed, since it waits for the device to start.
  LoadedCase& loaded() {
    if (loaded_) return *loaded_;
    if (!program_) program_ = device_.load(spec_.program, spec_.buffers);
    return loaded_.emplace(LoadedCase{spec_, device_, *program_, clock_, context_.worker,
                                      DeviceBuffers(device_, spec_, true)});
  }

  void execute() {
    if (const OutsideProcess* const process = spec_.program.process()) {
      process->build
          ? run_program(spec_, context_, result_)
          : run_process(command_for(process->arguments, context_), spec_, context_, result_);
      return;
    }
    if (const auto* const test = std::get_if<HardwareTest>(&spec_.program.code)) {
      const std::uint64_t bytes = bytes_to_test(*test, device_);
      verify_ = run_hardware_test(spec_, bytes, *device_.test_memory(), context_.worker, result_);
      return;
    }
    // Code that does not build fails before any work is spent on it.
    if (spec_.program.user_kernel()) load_users_code();
    require_memory(device_, spec_);
    // Exact tests come first, so that the device is left with the job's own inputs.
    const std::optional<Failure> exact_failure = run_exact_tests();
    const TestData data = prepare("", spec_.checks, {});
    record_inputs(load_inputs("", data.inputs, context_.case_folder));
    const std::optional<double> milliseconds = launch_first();
    verify(data);
    std::optional<Failure>& failure = result_.failure;
    if (failure && failure->reason == Reason::mismatch) note_borrowed_reference(*failure);
    if (!failure) failure = exact_failure;
    if (milliseconds) result_.measured.kernel_ms = summarise({*milliseconds});
    if (!failure && (spec_.options.timing || spec_.options.soak_seconds > 0)) {
      if (milliseconds) {
        repeat_launches(data);
      } else if (loaded().shape) {
        result_.warnings.emplace_back(
            "timing and soak were passed over: this device has no real time");
      }
    }
    if (failure && spec_.options.keep == Keep::failed && result_.outputs.front().file.empty() &&
        !has_write_error_) {
      record_outputs(read_back_outputs(loaded(), context_.case_folder));
    }
    if (failure) save_wanted_outputs(data);
    log_stage(Stage::write);
    if (const auto& timing = result_.measured.kernel_ms) {
      result_.measured.rates = rates_of(loaded(), timing->median);
    }
    if (auto warning = warning_on_speed(result_.measured, device_.info())) {
      result_.warnings.push_back(*std::move(warning));
    }
  }

  void load_users_code() {
    device_.info();  // its start is no part of compiling
    program_ =
        clock_.during(Stage::compile, [&] { return device_.load(spec_.program, spec_.buffers); });
    result_.measured.resources = program_->resources();
    result_.emulated = program_->is_emulated();
    log_stage(Stage::compile);
  }

  ReferenceServices services() {
    const auto warn = [this](std::string text) {
      if (std::ranges::count(result_.warnings, text) == 0)
        result_.warnings.push_back(std::move(text));
    };
    return {device_, context_.worker, std::bind_front(&CaseRun::run_on_cpu, this), warn};
  }

  // An error ends the case here, since the same code may well hang a GPU.
  RunReport run_on_cpu(const Program& program, const BufferPointers& pointers) {
    const std::unique_ptr<Device> cpu = context_.open_cpu();
    const std::unique_ptr<LoadedProgram> code = cpu->load(program, spec_.buffers);
    code->prepare(pointers);
    RunReport report = run_emulated(spec_, *code, pointers, context_.worker, result_.findings);
    if (const std::optional<Failure> failure = failure_from(result_.findings)) {
      throw CaseFailure(failure->reason, failure->message);
    }
    return report;
  }

  TestData prepare(const std::string& name, std::span<const OutputCheck> checks,
                   std::span<const SharedSource> sources) {
    const VerifyMode mode = mode_on(device_, spec_);
    return shared_.find_or_make(name, [&] {
      TestData data{make_inputs(spec_, sources, clock_)};
      data.criteria = clock_.during(Stage::verify, [&] {
        return make_criteria(spec_, checks, data.inputs, mode, services());
      });
      return data;
    });
  }

  // The macros of a point reach its host function too, and may have changed what that computes.
  void note_borrowed_reference(Failure& failure) const {
    const auto has_macros = [&](const Reference* reference) {
      const HostFunction* const function = reference->needs(spec_.buffers, {}).function;
      return function != nullptr && !function->variant.defines.empty();
    };
    if (shared_.lender().empty() || std::ranges::none_of(spec_.references(), has_macros)) return;
    failure.message +=
        fmt::format("\nthe reference was computed once, with the defines of {}", shared_.lender());
  }

  std::optional<Failure> run_exact_tests() {
    if (spec_.options.verify == VerifyMode::off) return std::nullopt;
    for (const OutputCheck& output : spec_.checks) {
      if (!output.reference) continue;
      const CheckTerms terms{spec_.options.rules, output.tolerance.has_value(),
                             std::bind_front(&Device::info, &device_)};
      for (const ExactTest& test : output.reference->exact_tests(spec_.seed, terms)) {
        if (std::optional<Failure> failure = run_exact_test(test, output.buffer)) return failure;
      }
    }
    return std::nullopt;
  }

  std::optional<Failure> run_exact_test(const ExactTest& test, std::size_t output) {
    // A tolerance of zero asks for equal values, and lets the sign of a zero go.
    const OutputCheck check{output, test.reference, Tolerance{}};
    const std::string name = fmt::format("{} {}", output, test.name);
    const TestData data = prepare(name, {&check, 1}, test.sources);
    const std::vector<ArrayRecord> inputs = load_inputs(name, data.inputs, {});
    launch_for_checking(loaded());
    std::optional<Failure> failure = judge_launch(name, data, inputs, Keep::none).failure;
    ++verify_.exact_tests;
    spdlog::info("{}: probe with {}: {}", id_, test.name, failure ? "failed" : "passed");
    if (failure) {
      failure->message = fmt::format("in the exact probe with {}, {}", test.name, failure->message);
    }
    return failure;
  }

  // `name` is as for prepare().
  std::vector<ArrayRecord> load_inputs(const std::string& name, const Inputs& inputs,
                                       const Path& folder) {
    const std::optional<PassedLaunch>* const passed = shared_.passed_launch(name);
    return passed && *passed ? (*passed)->restore_inputs(loaded())
                             : upload(loaded(), inputs, folder);
  }

  LaunchCheck judge_launch(const std::string& name, const TestData& data,
                           const std::vector<ArrayRecord>& inputs, Keep keep) {
    std::optional<PassedLaunch>* const passed = shared_.passed_launch(name);
    if (passed && *passed && keep != Keep::all) {
      const auto compare = [&] { return (*passed)->verdict_on(loaded()); };
      if (const LaunchCheck* const same = clock_.during(Stage::verify, compare)) return *same;
    }
    LaunchCheck check = check_launch(loaded(), data, keep, context_.case_folder);
    if (passed && !check.failure) {
      passed->reset();
      *passed = PassedLaunch::keep(loaded(), inputs, check);
    }
    return check;
  }

  void record_inputs(std::vector<ArrayRecord> inputs) {
    result_.inputs = std::move(inputs);
    for (ArrayRecord& input : result_.inputs) make_relative(input);
    log_stage(Stage::generate);
    log_stage(Stage::load);
    log_stage(Stage::upload, ", " + format_bytes(loaded().bytes_uploaded));
  }

  std::optional<double> launch_first() {
    const std::optional<LaunchShape>& shape = loaded().shape;
    if (shape) result_.launch = shape;
    spdlog::info("{}: launch {}", id_, shape ? format_launch(*shape) : "without a grid");
    const std::optional<double> milliseconds = launch_for_checking(loaded());
    if (milliseconds) spdlog::info("{}: kernel {}", id_, format_seconds(*milliseconds / 1e3));
    return milliseconds;
  }

  void make_relative(ArrayRecord& array) const {
    if (!array.file.empty()) array.file.erase(0, context_.run_folder.native().size() + 1);
  }

  // A full disk stops the run and leaves a passing case to be run again. A failure may not come
  // again, so it is recorded without its files.
  void note_write_error(const std::string& error) {
    if (error.empty()) return;
    if (!result_.failure) throw MachineFailure(error);
    if (!std::exchange(has_write_error_, true)) result_.warnings.push_back(error);
  }

  // Beside each wrong output that was kept, if its reference's values are still at hand.
  void save_wanted_outputs(const TestData& data) {
    for (std::size_t i = 0; i < spec_.checks.size(); ++i) {
      ArrayRecord& output = result_.outputs[i];
      Buffer wanted = spec_.buffers[spec_.checks[i].buffer];
      wanted.source = wanted_values(data.criteria[spec_.checks[i].buffer]);
      if (!output.wrong || output.file.empty() || !wanted.source) continue;
      try {
        const Path file = Path("wanted") / wanted.output_file;
        ArrayRecord written = write_array(wanted, context_.case_folder / file);
        make_relative(written);
        output.wanted_file = written.file;
      } catch (const MachineFailure& failure) {
        note_write_error(failure.what());
      }
    }
  }

  // What an earlier readback found wrong stays.
  void record_outputs(const Readback& seen) {
    note_write_error(seen.write_error);
    for (std::size_t i = 0; i < spec_.checks.size(); ++i) {
      const BufferReadback& output = seen.buffers[spec_.checks[i].buffer];
      std::optional<WrongElements> wrong = result_.outputs[i].wrong;
      if (output.mismatches.wrong > 0) wrong = wrong_elements(output.mismatches);
      result_.outputs[i] = output.record;
      result_.outputs[i].wrong = std::move(wrong);
      make_relative(result_.outputs[i]);
    }
  }

  void verify(const TestData& data) {
    const LaunchCheck check = judge_launch("", data, result_.inputs, spec_.options.keep);
    result_.failure = check.failure;
    record_outputs(check.readback);
    verify_.mode = mode_on(device_, spec_);
    verify_.checked = check.checked;
    verify_.mismatches = check.mismatches;
    if (verify_.mode != VerifyMode::off) {
      result_.evidence = evidence_of(spec_, data, check.readback);
      std::ranges::copy(warnings_on_checks(spec_, data, check.readback),
                        std::back_inserter(result_.warnings));
      if (!check.failure) std::ranges::copy(spec_.warnings, std::back_inserter(result_.warnings));
    }
    log_stage(Stage::download, ", " + format_bytes(loaded().bytes_downloaded));
    log_stage(Stage::verify,
              fmt::format(", {} checked, {} wrong", check.checked, check.mismatches));
  }

  // `data` with every element covered. Rules 1 looked only at the sample.
  const TestData* whole_of(const TestData& data) {
    if (verify_.mode != VerifyMode::sample || spec_.options.rules < 2) return &data;
    if (!whole_data_) {
      whole_data_ = {data.inputs,
                     make_criteria(spec_, spec_.checks, data.inputs, VerifyMode::full, services())};
    }
    return &*whole_data_;
  }

  void repeat_launches(const TestData& data) {
    const CaseOptions& options = spec_.options;
    Measurements& measured = result_.measured;
    TelemetryLog telemetry(device_);
    std::optional<RelaunchCheck> check;
    if (is_relaunched(spec_)) {
      check.emplace(loaded(), data, [&]() -> const TestData& { return *whole_of(data); });
    }
    if (options.soak_seconds > 0 && check) {
      SoakOutcome outcome = soak(loaded(), *check, telemetry);
      spdlog::info("{}: soak, {} launches", id_, outcome.summary.launches);
      measured.soak = std::move(outcome.summary);
      result_.failure = std::move(outcome.failure);
    }
    if (options.timing && !result_.failure) {
      time(*options.timing, check && options.rules >= 2 ? &*check : nullptr, telemetry);
    }
    measured.telemetry = telemetry.summary();
    if (std::optional<Failure> strays =
            check_guards(loaded(), loaded().buffers.find_stray_writes())) {
      result_.failure = std::move(strays);
    }
  }

  void time(const Timing& timing, RelaunchCheck* check, TelemetryLog& telemetry) {
    const auto [failure, summary] =
        time_launches(loaded(), timing, result_.measured.kernel_ms.value_or(TimingSummary()).median,
                      check, telemetry);
    result_.failure = failure;
    if (failure) return;
    result_.measured.kernel_ms = summary;
    result_.measured.cache = timing.cold_cache ? "cold" : "warm";
    spdlog::info("{}: timing, median {} of {}", id_, format_seconds(summary.median / 1e3),
                 counted(summary.samples, "sample"));
  }

  const Case& spec_;
  const CaseContext& context_;
  Device& device_;
  CaseResult& result_;
  SharedWork own_work_;
  SharedWork& shared_;
  std::string id_;
  Verification verify_;
  StageClock clock_;
  std::unique_ptr<LoadedProgram> program_;
  std::optional<LoadedCase> loaded_;
  std::optional<TestData> whole_data_;
  bool has_write_error_ = false;
};

}  // namespace

void run_case(const Case& spec, const CaseContext& context, CaseResult& result) {
  CaseRun(spec, context, result).run();
}

void launch_unchecked(Case spec, Device& device) {
  spec.options.timeout_seconds = 1e9;
  const std::unique_ptr<LoadedProgram> program = device.load(spec.program, spec.buffers);
  StageClock clock;
  WorkerState unwatched;
  LoadedCase loaded{spec, device, *program, clock, unwatched, DeviceBuffers(device, spec, false)};
  upload(loaded, make_inputs(spec, {}, clock));
  launch(loaded, Poison::first);
}

}  // namespace gridrun
