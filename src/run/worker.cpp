#include <fcntl.h>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "base/host.hpp"
#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "record/run_record.hpp"
#include "run/case_result.hpp"
#include "run/case_run.hpp"
#include "run/sanitizer.hpp"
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

std::shared_ptr<Device> open_and_announce(const DeviceAccess& access) {
  const auto& [choice, on_gpu, count, open] = access;
  int slots = 1;
  try {
    if (choice.kind == DeviceChoice::Kind::all) slots = count();
    const std::shared_ptr<Device> device = open();
    Json announcement = {{"device", to_json(device->info())}, {"slots", slots}};
    if (on_gpu) announcement["driver"] = driver_version();
    if (!on_gpu && choice.kind == DeviceChoice::Kind::automatic) {
      announcement["note"] = "this machine has no NVIDIA driver, so the cases ran on the CPU";
    }
    tell_supervisor(to_text(announcement));
    return device;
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
void redirect_output(const WorkerSetup& setup, bool on_gpu, int gpu) {
  const Descriptor log = open_for_append(setup.log);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  start_log(STDERR_FILENO, on_gpu ? fmt::format("gpu:{}", gpu) : "cpu");
}

[[noreturn]] void serve(const DeviceAccess& access) {
  const bool on_gpu = access.on_gpu;
  const DeviceChoice& choice = access.choice;
  const SharedHeartbeat heartbeat = map_heartbeat(worker_heartbeat);
  CaseContext context{std::async(std::launch::async, open_and_announce, access), on_gpu,
                      *heartbeat};

  LineReader orders;
  const WorkerSetup setup = decode_setup(next_order(orders));
  if (setup.threads < thread_count()) {
    context.device.wait();
    set_thread_count(setup.threads);
  }
  set_temporary_owner(setup.token);
  redirect_output(setup, on_gpu, choice.index);
  const RunFolder run = open_run_folder(setup.folder);
  Plan plan = run.load_plan();
  context.run_folder = run.path;
  const std::string host = host_name();

  for (;;) {
    ResultKey key{.shard = setup.shard, .slot = setup.slot};
    unsigned round = 0;
    std::istringstream(next_order(orders)) >> key.index >> round;
    heartbeat->case_index = static_cast<std::int64_t>(key.index);
    Json result = blank_result(plan, key, round);
    try {
      const Case spec = plan.resolve(key.index);
      context.case_folder = case_folder(run, plan, key);
      if (run.manifest.sanitize) {
        if (!on_gpu) throw MachineFailure("--sanitize needs a GPU");
        context.sanitize = std::bind_front(sanitize_case, std::cref(run), key.index,
                                           std::cref(spec), choice.index, std::ref(*heartbeat));
      }
      run_case(spec, context, result);
    } catch (const BadInput& problem) {
      result["message"] = problem.what();
    }
    describe_place(run.manifest, key, host, to_json(context.device.get()->info()), result);
    std::fflush(stdout);
    tell_supervisor(to_text(result));
    heartbeat->case_index = -1;
    // After a fault every CUDA call fails, so the next case needs a new process.
    if (result["reason"] == name_of(Reason::fault)) stop_worker("");
  }
}

}  // namespace

Path case_folder(const RunFolder& run, const Plan& plan, const ResultKey& key) {
  const Manifest& manifest = run.manifest;
  const Path folder = run.path / "outputs" / plan.folder_name(key.index);
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  const std::string device = each_gpu ? fmt::format("gpu{}", key.slot) : to_string(manifest.device);
  if (!manifest.nodes.empty()) {
    return folder / fmt::format("{}-{}", manifest.nodes[key.shard], device);
  }
  return each_gpu ? folder / device : folder;
}

void describe_place(const Manifest& manifest, const ResultKey& key, const std::string& host,
                    Json device, Json& result) {
  result["device"] = std::move(device);
  result["host"] = host;
  if (!manifest.nodes.empty()) result["node"] = manifest.nodes[key.shard];
}

DeviceAccess access_for(const DeviceChoice& choice) {
  const bool on_gpu = choice.kind == DeviceChoice::Kind::automatic
                          ? has_nvidia_driver()
                          : choice.kind != DeviceChoice::Kind::cpu;
  return {choice, on_gpu, count_gpus, [=] { return on_gpu ? open_gpu(choice.index) : open_cpu(); }};
}

void run_worker(int parent, const DeviceAccess& access) {
  die_with_parent(parent, SIGKILL);
  ignore_stop_signals();
  // A compiler that it starts must not keep the socket open after it has died.
  for (const int descriptor : {worker_socket, worker_heartbeat}) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  // Small cases then reuse each other's memory, instead of faulting in new pages.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // One kernel runs at a time, and each further queue slows the context's start and end.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  try {
    serve(access);
  } catch (const std::exception& error) {
    stop_worker(error.what());
  }
}

}  // namespace gridrun
