#include <fcntl.h>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/parallel.hpp"
#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "device/devices.hpp"
#include "execute/case_run.hpp"
#include "record/limits.hpp"
#include "record/measurement_json.hpp"
#include "record/result_json.hpp"
#include "run/baseline.hpp"
#include "run/frozen_plan.hpp"
#include "run/result_place.hpp"
#include "run/sanitizer.hpp"
#include "run/task.hpp"
#include "run/worker.hpp"

namespace gridrun {
namespace {

void tell_supervisor(std::string line) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  send_line(worker_socket, std::move(line));
}

// Exits at once: the kernel frees a GPU's context faster than its destructors would.
[[noreturn]] void stop_worker(const std::string& error, int slots = 1) {
  if (!error.empty()) tell_supervisor(to_text({{"error", error}, {"slots", slots}}));
  std::fflush(nullptr);
  _exit(error.empty() ? 0 : 3);
}

// The supervisor needs the number of GPUs also from a worker whose own GPU does not start.
void announce(Device& device, const DeviceAccess& access, WorkerState& state) {
  int slots = 1;
  try {
    if (access.choice.kind == DeviceChoice::Kind::all) state.gpus = slots = access.count_gpus();
    const DeviceInfo& info = device.info();
    Json announcement = {{"device", info.identity}, {"slots", slots}};
    if (!info.driver.empty()) {
      announcement.update({{"driver", info.driver},
                           {"architecture", info.architecture},
                           {"multiprocessors", info.multiprocessors},
                           {"clock_mhz", info.clock_mhz},
                           {"memory_gb_per_s", info.memory_gb_per_s}});
    }
    if (info.driver.empty() && access.choice.kind == DeviceChoice::Kind::automatic) {
      announcement["note"] = "this machine has no NVIDIA driver, so the cases ran on the CPU";
    }
    tell_supervisor(to_text(announcement));
  } catch (const std::exception& error) {
    stop_worker(error.what(), slots);
  }
}

std::string next_order(LineReader& orders) {
  for (;;) {
    if (std::optional<std::string> line = orders.next_line()) return *line;
    if (!orders.receive(worker_socket)) stop_worker("");
  }
}

// What a kernel or a reference prints goes to the log too.
void redirect_output(const WorkerSetup& setup, const DeviceChoice& choice) {
  const Descriptor log = open_for_append(setup.log);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  start_log(STDERR_FILENO, chooses_gpu(choice) ? fmt::format("gpu:{}", choice.index) : "cpu");
}

// A search times its points briefly, and its leaders for longer. No sample decides who wins.
void fit_to_search(const Task& task, CaseOptions& options) {
  constexpr double search_effort = 0.1;
  constexpr double turn_effort = 0.25;
  if (task.turn > 0 && options.verify == VerifyMode::sample) options.verify = VerifyMode::full;
  if (!options.timing) return;
  options.timing->effort = task.turn > 0 ? turn_effort : search_effort;
  if (task.slow_ms > 0) options.timing->slow_ms = task.slow_ms;
}

[[noreturn]] void serve(const DeviceChoice& choice, Device& device,
                        const std::future<void>& announced, WorkerState& state) {
  LineReader orders;
  const WorkerSetup setup = decode_setup(next_order(orders));
  if (setup.threads < thread_count()) {
    announced.wait();
    set_thread_count(setup.threads);
  }
  set_temporary_owner(setup.token);
  redirect_output(setup, choice);
  const RunFolder run = open_run_folder(setup.folder);
  if (run.manifest.sanitize && !chooses_gpu(choice)) throw MachineFailure("--sanitize needs a GPU");
  const std::shared_ptr<Plan> plan = load_plan(run);
  plan->inputs().check_frozen(run.manifest.digests, setup.checked_files);
  SharedWork shared_work;
  BaselineRunner baselines([&](const KernelVariant& variant) {
    return compile_kernel(chooses_gpu(choice) ? variant : built_for_cpu(variant),
                          device.info().architecture);
  });
  for (;;) {
    const Task task = decode_task(next_order(orders));
    const ResultKey key{task.index, setup.shard, setup.slot};
    state.case_index = static_cast<std::int64_t>(key.index);
    CaseResult result = blank_result(run, *plan, key, task.round);
    const CaseContext context{device,   state,       run.path, case_folder(run, *plan, key),
                              open_cpu, &shared_work};
    Case spec;
    try {
      spec = plan->resolve(key.index);
      spec.options.rules = run.manifest.rules;
      if (spec.is_tuned) fit_to_search(task, spec.options);
      if (run.manifest.sanitize) {
        run_and_sanitize(spec, context, choice.index, result);
        if (spec.baseline) result.warnings.emplace_back("--sanitize passes over the baseline");
      } else {
        run_case(spec, context, result);
        baselines.run(spec, context, task.turn, result);
      }
    } catch (const BadInput& problem) {
      result.why_not_run = problem.what();
    }
    announced.wait();
    result.device = device.info().identity;
    apply_limits(spec.limits, result);
    std::fflush(stdout);
    tell_supervisor(encode_result(result).text);
    state.case_index = -1;
    // After a fault every CUDA call fails, and a sanitizer has had the device, so the next case
    // needs a new process.
    if (run.manifest.sanitize || (result.failure && result.failure->reason == Reason::fault)) {
      stop_worker("");
    }
  }
}

}  // namespace

DeviceAccess access_for(const DeviceChoice& choice) {
  return {choice, count_gpus, [=] { return open_device(choice); }};
}

void run_worker(int parent, const DeviceAccess& access) {
  die_with_parent(parent, SIGKILL);
  ignore_stop_signals();
  // A compiler that it starts must not keep the socket open after it has died.
  for (const int descriptor : {worker_socket, worker_state_descriptor}) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  // Small cases then reuse each other's memory, instead of faulting in new pages.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // One kernel runs at a time, and each further queue slows the context's start and end.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  // These outlive any error, since their destructors could wait on a stuck GPU.
  SharedWorkerState state;
  std::unique_ptr<Device> device;
  std::future<void> announced;
  try {
    state = map_worker_state(worker_state_descriptor);
    count_blocking_calls_in(state->blocking_calls);
    device = access.open();
    announced =
        std::async(std::launch::async, announce, std::ref(*device), access, std::ref(*state));
    serve(access.choice, *device, announced, *state);
  } catch (const std::exception& error) {
    stop_worker(error.what());
  }
}

}  // namespace gridrun
