#include "device/cpu/interpreted_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "compile/user_call.hpp"
#include "device/cpu/findings.hpp"
#include "device/cpu/interpreter_library.hpp"
#include "device/devices.hpp"

namespace gridrun {
namespace {

// A case's buffers, as the interpreter's device memory for one launch.
class AdoptedBuffers {
 public:
  AdoptedBuffers(std::span<const Buffer> buffers, const BufferPointers& pointers) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      addresses.push_back(interpreter_.adopt(buffer.name, {pointers.buffers[i], buffer.bytes()},
                                             size_of(buffer.dtype), !buffer.is_input()));
    }
  }
  AdoptedBuffers(const AdoptedBuffers&) = delete;
  AdoptedBuffers& operator=(const AdoptedBuffers&) = delete;
  ~AdoptedBuffers() {
    for (const std::byte* const address : addresses) interpreter_.release(address);
  }

  std::vector<std::byte*> addresses;

 private:
  runtime::Interpreter& interpreter_ = the_interpreter();
};

// Readies the interpreter for a fresh load of this build.
std::shared_ptr<const CompiledKernel> start_afresh(const KernelVariant& variant) {
  if (variant.file.extension() == ".cubin") {
    throw BadInput("the CPU cannot run a cubin, which holds no PTX");
  }
  the_interpreter().reset();
  the_interpreter().use_threads(thread_count());
  auto built = compile_kernel(variant, default_architecture);
  require_known_calls(*built);
  return built;
}

class InterpretedKernel : public LoadedProgram {
 public:
  InterpretedKernel(const Program& program, std::span<const Buffer> buffers)
      : kernel_(*program.user_kernel()),
        shape_(program.launch.value_or(LaunchShape{})),
        buffers_(buffers),
        variant_(built_for_cpu(kernel_.variant)),
        sources_{variant_.file.parent_path(), start_afresh(variant_)->own_files},
        call_(kernel_, variant_, default_architecture, buffers) {
    if (call_.is_launcher()) return;
    KernelLimits limits;
    // The report has what the first finds, and the launch says what the second does.
    std::ignore = call_.inspect(limits);
    std::ignore = call_.reserve_shared(shape_.shared_bytes);
    const runtime::Report report = interpreter_.take_report();
    for (const auto& obstacle : {report.cannot_run, report.may_not_run}) {
      if (obstacle) throw BadInput(sources_.refusal(*obstacle));
    }
  }

  [[nodiscard]] bool is_emulated() const override { return true; }

  std::optional<LaunchShape> prepare(const BufferPointers&) override {
    return has_work() && !call_.is_launcher() ? std::optional(shape_) : std::nullopt;
  }

  RunReport run(const BufferPointers& pointers, const RunOptions& options) override {
    if (!has_work()) return {};
    const AdoptedBuffers adopted(buffers_, pointers);
    ptx::Progress reached;
    const Stopwatch elapsed;
    interpreter_.watch({.carry_on =
                            [&](const ptx::Progress& progress) {
                              reached = progress;
                              if (options.on_progress) options.on_progress(share_done(progress));
                              return elapsed.seconds() < options.timeout_seconds;
                            },
                        .allows_stray_access =
                            [&](const ptx::Party& party) {
                              return is_allowed(options.allow, "out_of_bounds",
                                                sources_.place_of(party));
                            }});
    const std::exception_ptr failure = launch(pointers, adopted.addresses);
    interpreter_.watch({});
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i].is_output) interpreter_.check_output(adopted.addresses[i]);
    }
    const runtime::Report report = interpreter_.take_report();
    RunReport outcome{.findings = sources_.findings_of(report),
                      .may_differ_because = report.may_differ_because};
    const auto fails = [&](const Finding& it) {
      return it.reason && !is_allowed(options.allow, it);
    };
    if (std::ranges::any_of(outcome.findings, fails)) return outcome;
    if (report.cannot_run) throw BadInput(sources_.refusal(*report.cannot_run));
    if (report.cancelled) throw_late(reached, options.timeout_seconds);
    if (failure) std::rethrow_exception(failure);
    return outcome;
  }

 private:
  static double share_done(const ptx::Progress& progress) {
    return static_cast<double>(progress.blocks_done) / static_cast<double>(progress.blocks);
  }

  [[noreturn]] static void throw_late(const ptx::Progress& reached, double timeout_seconds) {
    const std::string timeout = format_seconds(timeout_seconds);
    if (reached.waiting) {
      throw CaseFailure(Reason::timeout,
                        fmt::format("after its timeout of {}, the kernel was only polling a value "
                                    "that nothing changes",
                                    timeout));
    }
    throw BadInput(
        fmt::format("the CPU had run {} of {} when the timeout of {} passed: try a smaller shape",
                    reached.blocks_done, counted(reached.blocks, "block"), timeout));
  }

  [[nodiscard]] bool has_work() const {
    return std::ranges::any_of(
        buffers_, [](const Buffer& buffer) { return buffer.is_output && buffer.count() > 0; });
  }

  void set_symbols(const BufferPointers& pointers) const {
    for (std::size_t i = 0; i < kernel_.symbols.size(); ++i) {
      const std::size_t input = kernel_.symbols[i].buffer.value_or(0);
      SymbolPlace place;
      require_success(call_.find_symbol(i, place), "finding a symbol");
      interpreter_.set_variable(static_cast<std::byte*>(place.address),
                                {pointers.buffers[input], buffers_[input].bytes()});
    }
  }

  void require_success(int status, std::string_view doing) const {
    if (status == 0) return;
    throw CaseFailure(Reason::launch,
                      fmt::format("{} failed: {}", doing, interpreter_.explain(status)));
  }

  // A failure is returned, since the interpreter may have found its cause.
  std::exception_ptr launch(const BufferPointers& pointers, std::span<std::byte* const> addresses) {
    try {
      if (!std::exchange(is_set_up_, true)) require_success(call_.setup(), "running the setup");
      set_symbols(pointers);
      require_success(call_.launch(shape_, addresses, nullptr),
                      call_.is_launcher() ? "running the launcher" : "launching the kernel");
      return nullptr;
    } catch (const CaseFailure&) {
      return std::current_exception();
    }
  }

  runtime::Interpreter& interpreter_ = the_interpreter();
  const UserKernel& kernel_;
  LaunchShape shape_;
  std::span<const Buffer> buffers_;
  KernelVariant variant_;
  Sources sources_;
  UserCall call_;
  bool is_set_up_ = false;
};

}  // namespace

std::unique_ptr<LoadedProgram> load_interpreted(const Program& program,
                                                std::span<const Buffer> buffers) {
  return std::make_unique<InterpretedKernel>(program, buffers);
}

}  // namespace gridrun
