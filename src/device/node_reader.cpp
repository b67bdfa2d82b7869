#include "device/node_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {
namespace {

using nvml::Status;
using Counter = unsigned long long;

constexpr Counter xid_events = 0x8;

// NVML's structures.
struct FieldValue {
  unsigned id = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  Status status = Status::success;
  Counter value = 0;
};
struct EventData {
  nvml::Gpu gpu = nullptr;
  Counter type = 0;
  Counter xid = 0;
  std::array<unsigned, 2> instances{};
};
struct FabricInfo {
  unsigned version = sizeof(FabricInfo) | (2U << 24);
  std::array<unsigned char, 16> cluster{};
  Status status = Status::success;
  unsigned clique = 0;
  unsigned char state = 0;
  unsigned health = 0;
};

// Puts one GPU's answers into its state.
class GpuQuestions {
 public:
  GpuQuestions(nvml::Gpu gpu, GpuState& state) : gpu_(gpu), state_(state) {}

  template <class... Arguments>
  Status ask(const char* function, Arguments... arguments) {
    if (state_.is_lost) return Status::gpu_is_lost;
    const Status status = nvml::call(function, gpu_, arguments...);
    state_.is_lost = status == Status::gpu_is_lost || status == Status::reset_required;
    return status;
  }

  template <class Value, class... Arguments>
  std::optional<Value> value(const char* function, Arguments... arguments) {
    Value answer{};
    if (ask(function, arguments..., &answer) != Status::success) return std::nullopt;
    return answer;
  }

  std::string text(const char* function) {
    std::array<char, 96> answer{};
    ask(function, answer.data(), static_cast<unsigned>(answer.size() - 1));
    return answer.data();
  }

  std::optional<Counter> field(unsigned id) {
    constexpr int unsigned_int = 1;
    FieldValue answer{id};
    if (ask("nvmlDeviceGetFieldValues", 1, &answer) != Status::success ||
        answer.status != Status::success) {
      return std::nullopt;
    }
    return answer.type == unsigned_int ? static_cast<unsigned>(answer.value) : answer.value;
  }

  void note(Reading reading, std::optional<Counter> answer) {
    if (answer) state_.readings[reading] = *answer;
  }

  void read_ecc() {
    const auto errors = [&](int kind, int counter) {
      return value<Counter>("nvmlDeviceGetTotalEccErrors", kind, counter);
    };
    note(Reading::ecc_corrected, errors(nvml::corrected_errors, nvml::volatile_counter));
    note(Reading::ecc_uncorrected, errors(nvml::uncorrected_errors, nvml::volatile_counter));
  }

  void read_memory_repairs() {
    note(Reading::ecc_uncorrected_ever,
         value<Counter>("nvmlDeviceGetTotalEccErrors", nvml::uncorrected_errors,
                        nvml::aggregate_counter));
    std::array<unsigned, 4> rows{};
    auto& [correctable, uncorrectable, pending, failed] = rows;
    if (ask("nvmlDeviceGetRemappedRows", &correctable, &uncorrectable, &pending, &failed) ==
        Status::success) {
      note(Reading::uncorrectable_rows, uncorrectable);
      note(Reading::remap_pending, pending);
      note(Reading::remap_failed, failed);
      return;
    }
    for (const int cause : {0, 1}) {  // errors of one bit, and of two
      unsigned pages = 0;
      std::array<Counter, 1> no_room{};
      const Status status = ask("nvmlDeviceGetRetiredPages", cause, &pages, no_room.data());
      if (status != Status::success && status != Status::insufficient_size) return;
      state_.readings[Reading::retired_pages] += pages;
    }
    note(Reading::retirement_pending, value<unsigned>("nvmlDeviceGetRetiredPagesPendingStatus"));
  }

  void read_fields() {
    note(Reading::recovery_action, field(230));
    note(Reading::thermal_ns, field(269));
    note(Reading::hardware_thermal_ns, field(270));
    note(Reading::power_brake_ns, field(271));
    const Status inforom = ask("nvmlDeviceValidateInforom");
    if (inforom == Status::success || inforom == Status::corrupted_inforom) {
      note(Reading::inforom_corrupt, inforom == Status::corrupted_inforom ? 1 : 0);
    }
  }

  void read_links() {
    constexpr unsigned most_nvlinks = 36;
    note(Reading::pcie_max_width, value<unsigned>("nvmlDeviceGetMaxPcieLinkWidth"));
    note(Reading::pcie_max_generation, value<unsigned>("nvmlDeviceGetMaxPcieLinkGeneration"));
    note(Reading::pcie_replays, value<unsigned>("nvmlDeviceGetPcieReplayCounter"));
    for (unsigned link = 0; link < most_nvlinks; ++link) {
      const std::optional<unsigned> is_up = value<unsigned>("nvmlDeviceGetNvLinkState", link);
      if (!is_up) break;
      ++state_.readings[*is_up != 0 ? Reading::nvlinks_up : Reading::nvlinks_down];
      for (const int counter : {0, 1}) {  // replays, and recoveries
        if (const auto errors = value<Counter>("nvmlDeviceGetNvLinkErrorCounter", link, counter)) {
          state_.readings[Reading::nvlink_errors] += *errors;
        }
      }
    }
    constexpr int not_started = 1;
    constexpr int completed = 3;
    const std::optional<FabricInfo> fabric = value<FabricInfo>("nvmlDeviceGetGpuFabricInfoV");
    if (!fabric || fabric->state == 0) return;
    const bool failed = fabric->state == completed && fabric->status != Status::success;
    note(Reading::fabric_broken, failed || fabric->state == not_started ? 1 : 0);
  }

  void sample() {
    auto events = value<Counter>("nvmlDeviceGetCurrentClocksEventReasons");
    if (!events) events = value<Counter>("nvmlDeviceGetCurrentClocksThrottleReasons");
    if (events) state_.readings[Reading::clock_events] |= *events;
    for (const auto& [reading, function] :
         {std::pair{Reading::pcie_width, "nvmlDeviceGetCurrPcieLinkWidth"},
          {Reading::pcie_generation, "nvmlDeviceGetCurrPcieLinkGeneration"}}) {
      if (const auto now = value<unsigned>(function)) {
        note(reading, std::max<Counter>(*now, state_.or_zero(reading)));
      }
    }
  }

 private:
  nvml::Gpu gpu_;
  GpuState& state_;
};

NodeState state_of_driver(Status status) {
  using enum NodeState::Driver;
  switch (status) {
    case Status::success: return {};
    case Status::library_not_found:
      return {unreadable, "NVML, the driver's libnvidia-ml.so.1, is not installed"};
    case Status::driver_not_loaded:
      return {broken, "the NVIDIA driver is installed, but not loaded"};
    case Status::version_mismatch:
      return {broken, "the NVIDIA driver's library and its kernel module differ in version"};
    default:
      return {status == Status::gpu_is_lost ? broken : unreadable,
              fmt::format("NVML does not start: error {}", static_cast<int>(status))};
  }
}

}  // namespace

NodeReader::NodeReader(bool thorough)
    : thorough_(thorough), driver_(state_of_driver(nvml::start())) {
  if (driver_.driver != NodeState::Driver::answered) return;
  events_ = nvml::query<void*>("nvmlEventSetCreate").value_or(nullptr);
  const unsigned count = nvml::query<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    Watched gpu{.seen = {index}};
    constexpr auto no_permission = Status{4};  // as in a job that has other GPUs of the node
    const Status status = nvml::call("nvmlDeviceGetHandleByIndex_v2", index, &gpu.handle);
    if (status == no_permission) continue;
    gpu.seen.is_lost = status != Status::success;
    GpuQuestions questions(gpu.handle, gpu.seen);
    gpu.seen.uuid = questions.text("nvmlDeviceGetUUID");
    gpu.seen.name = questions.text("nvmlDeviceGetName");
    if (events_ &&
        questions.ask("nvmlDeviceRegisterEvents", xid_events, events_) == Status::success) {
      questions.note(Reading::xids_watched, 1);
    }
    gpus_.push_back(std::move(gpu));
  }
}

void NodeReader::collect_xids() {
  constexpr int most_events = 10'000;
  for (int taken = 0; events_ && taken < most_events; ++taken) {
    EventData event;
    if (nvml::call("nvmlEventSetWait_v2", events_, &event, 0U) != Status::success) return;
    const auto gpu = std::ranges::find(gpus_, event.gpu, &Watched::handle);
    if (gpu != gpus_.end() && std::ranges::count(gpu->seen.xids, event.xid) == 0) {
      gpu->seen.xids.push_back(event.xid);
    }
  }
}

void NodeReader::sample() {
  collect_xids();
  for (Watched& gpu : gpus_) {
    if (thorough_) GpuQuestions(gpu.handle, gpu.seen).sample();
  }
}

NodeState NodeReader::read() {
  sample();
  NodeState node = driver_;
  for (const Watched& gpu : gpus_) {
    GpuQuestions questions(gpu.handle, node.gpus.emplace_back(gpu.seen));
    questions.read_ecc();
    if (!thorough_) continue;
    questions.read_memory_repairs();
    questions.read_fields();
    questions.read_links();
  }
  return node;
}

}  // namespace gridrun
