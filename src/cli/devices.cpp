#include <fmt/format.h>

#include <future>
#include <thread>

#include "base/blocking_call.hpp"
#include "base/error.hpp"
#include "base/host.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "case/geometry.hpp"
#include "cli/command.hpp"
#include "device/devices.hpp"

namespace gridrun {
namespace {

Json gpu_json(const DeviceInfo& gpu) {
  return {{"index", gpu.identity.index.value_or(0)},
          {"name", gpu.identity.name},
          {"uuid", gpu.identity.uuid},
          {"architecture", gpu.architecture},
          {"multiprocessors", gpu.multiprocessors},
          {"memory_bytes", gpu.memory_bytes},
          {"l2_bytes", gpu.l2_bytes},
          {"max_shared_bytes", gpu.max_shared_bytes},
          {"max_block_threads", gpu.max_block_threads},
          {"max_block", gpu.max_block},
          {"max_grid", gpu.max_grid}};
}

std::string gpu_text(const DeviceInfo& gpu) {
  return fmt::format(
      "gpu:{}  {}, {}\n"
      "       sm_{}, {} multiprocessors, {} of memory, {} of L2\n"
      "       block: up to {} threads within {}, and {} bytes of shared memory\n"
      "       grid: up to {}\n",
      gpu.identity.index.value_or(0), gpu.identity.name, gpu.identity.uuid, gpu.architecture,
      gpu.multiprocessors, format_bytes(gpu.memory_bytes), format_bytes(gpu.l2_bytes),
      gpu.max_block_threads, format_dim3(gpu.max_block), gpu.max_shared_bytes,
      format_dim3(gpu.max_grid));
}

struct Gpus {
  std::optional<std::string> driver;
  std::vector<DeviceInfo> list;
  std::string problem;  // why a driver lists none
};

Gpus find_gpus() {
  if (!has_nvidia_driver()) return {};
  Gpus found{installed_driver().text()};
  try {
    found.list = list_gpus();
  } catch (const MachineFailure& failure) {
    found.problem = failure.what();
  }
  return found;
}

// In a thread that can be left behind, since a sick driver may never answer.
Gpus ask_driver() {
  std::packaged_task<Gpus()> task(find_gpus);
  std::future<Gpus> answer = task.get_future();
  const double seconds = step_timeout_seconds();
  std::thread(std::move(task)).detach();
  if (answer.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready) {
    return answer.get();
  }
  print_problem(fmt::format("the NVIDIA driver did not answer for {:g} s", seconds));
  std::_Exit(exit_machine_failed);  // an ordinary exit would wait for the driver's lock
}

int list_devices(const Invocation& invocation) {
  const auto [driver, list, problem] = ask_driver();
  Json gpus = Json::array();
  std::string text;
  for (const DeviceInfo& gpu : list) {
    gpus.push_back(gpu_json(gpu));
    text += gpu_text(gpu);
  }
  if (invocation.wants_json()) {
    Json answer = {{"driver", driver ? Json(*driver) : Json()},
                   {"gpus", gpus},
                   {"cpu",
                    {{"name", cpu_name()},
                     {"threads", thread_count()},
                     {"available_memory_bytes", available_host_memory()}}}};
    if (!problem.empty()) answer.update({{"error", problem}, {"exit_code", exit_machine_failed}});
    print_json(answer);
  } else {
    print(fmt::format("{}cpu    {}, {}, {} of memory free\n{}\n", text, cpu_name(),
                      counted(thread_count(), "thread"), format_bytes(available_host_memory()),
                      driver ? "driver " + *driver : "no GPU: this machine has no NVIDIA driver"));
  }
  if (problem.empty()) return exit_ok;
  print_problem(problem);
  return exit_machine_failed;
}

}  // namespace

Subcommand devices_command() {
  return {"devices", "", "list the GPUs, with their launch and memory limits", {}, list_devices};
}

}  // namespace gridrun
