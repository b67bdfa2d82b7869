#include "run/likely_device.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <future>

#include "base/blocking_call.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/system_files.hpp"
#include "compile/kernel_cache.hpp"

namespace gridrun {
namespace {

bool has_gpu_node() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored);
}

int ask_architecture(int gpu) {
  Json listing;
  try {
    listing = parse_record(capture(killed_with_parent({{own_image(), "devices", "--json"}}),
                                   step_timeout_seconds() / 4)
                               .output);
  } catch (const MachineFailure&) {
    return default_architecture;  // a GPU that is stuck is the worker's to report
  }
  const Json::json_pointer path(fmt::format("/gpus/{}/architecture", gpu));
  return listing.contains(path) ? listing[path].get<int>() : default_architecture;
}

}  // namespace

DeviceChoice likely_device(const DeviceChoice& choice) {
  const bool falls_to_cpu = choice.kind == DeviceChoice::Kind::automatic && !has_gpu_node();
  return falls_to_cpu ? DeviceChoice{DeviceChoice::Kind::cpu} : choice;
}

void with_likely_architecture(const DeviceChoice& device, const std::function<void(int)>& compile) {
  if (device.kind == DeviceChoice::Kind::cpu || !has_gpu_node()) {
    compile(default_architecture);
    return;
  }
  std::future<int> answer = std::async(std::launch::async, ask_architecture, device.index);
  const Path note = cache_folder() / "last-architecture";
  const auto last = static_cast<int>(labelled_number(note).value_or(0));
  if (last > 0) compile(last);
  const int architecture = answer.get();
  if (architecture == last) return;
  compile(architecture);
  try {
    replace_file(note, fmt::format("{}\n", architecture));
  } catch (const MachineFailure& failure) {
    spdlog::debug("{}", failure.what());  // a cache that is only read still serves
  }
}

}  // namespace gridrun
