#pragma once

// Runs cases in the test's own process, on either device, with faults planted if need be.

#include <spdlog/spdlog.h>

#include "job/plan.hpp"
#include "run/case_run.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace gridrun::test {

// `job` is one job, as a YAML map.
inline Case case_of(const std::string& job, const Path& folder = ".") {
  return Plan(parse_job_file(folder / "test.yaml", "jobs: [" + job + "]")).resolve(0);
}

// The memory of one launch, as a faulty kernel could reach it. Offsets count elements.
class LaunchMemory {
 public:
  LaunchMemory(Device& device, std::span<std::byte* const> buffers)
      : channel_(device.channel(0)), buffers_(buffers) {}

  template <class T>
  [[nodiscard]] std::vector<T> read(std::size_t buffer, std::int64_t offset,
                                    std::size_t count) const {
    std::vector<T> elements(count);
    channel_.copy(reinterpret_cast<std::byte*>(elements.data()), address<T>(buffer, offset),
                  count * sizeof(T));
    channel_.wait();
    return elements;
  }

  template <class T>
  void write(std::size_t buffer, std::int64_t offset, const std::vector<T>& elements) const {
    channel_.copy(address<T>(buffer, offset), reinterpret_cast<const std::byte*>(elements.data()),
                  elements.size() * sizeof(T));
    channel_.wait();
  }

  template <class T, class Change>
  void change(std::size_t buffer, std::int64_t offset, std::size_t count,
              const Change& changed) const {
    std::vector<T> elements = read<T>(buffer, offset, count);
    for (T& element : elements) element = changed(element);
    write(buffer, offset, elements);
  }

 private:
  template <class T>
  [[nodiscard]] std::byte* address(std::size_t buffer, std::int64_t offset) const {
    return buffers_[buffer] + (offset * static_cast<std::int64_t>(sizeof(T)));
  }

  Channel& channel_;
  std::span<std::byte* const> buffers_;
};

// Stands in for the kernel: it calls `kernel` and does its harm before or after.
using Fault = std::function<void(const LaunchMemory& memory, const std::function<void()>& kernel)>;

class FaultyOperation : public Operation {
 public:
  FaultyOperation(std::shared_ptr<Operation> sound, Device& device, Fault fault)
      : sound_(std::move(sound)), device_(device), fault_(std::move(fault)) {}

  [[nodiscard]] bool exact() const override { return sound_->exact(); }
  [[nodiscard]] bool streams_inputs() const override { return sound_->streams_inputs(); }
  [[nodiscard]] bool cpu_runs_reference() const override { return sound_->cpu_runs_reference(); }
  [[nodiscard]] std::uint64_t workspace_bytes(bool on_gpu) const override {
    return sound_->workspace_bytes(on_gpu);
  }
  [[nodiscard]] Expectations expectations(const CheckRequest& request) const override {
    return sound_->expectations(request);
  }
  [[nodiscard]] std::vector<Probe> probes(std::uint64_t seed) const override {
    return sound_->probes(seed);
  }

  [[nodiscard]] std::optional<LaunchShape> launch(const LaunchRequest& request) const override {
    if (request.queue.load_only) return sound_->launch(request);
    fault_(LaunchMemory(device_, request.buffers), [&] { std::ignore = sound_->launch(request); });
    return std::nullopt;
  }

 private:
  std::shared_ptr<Operation> sound_;
  Device& device_;
  Fault fault_;
};

// The parameter says whether to use the GPU.
class OnEachDevice : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    spdlog::set_level(spdlog::level::off);
    if (GetParam()) {
      GRIDRUN_NEEDS_GPU();
    }
  }

  Json run(const std::string& job, const Fault& fault = {}) {
    static std::array<std::shared_ptr<Device>, 2> devices;
    std::shared_ptr<Device>& device = devices.at(GetParam() ? 1 : 0);
    if (!device) device = GetParam() ? open_gpu(0) : open_cpu();
    std::promise<std::shared_ptr<Device>> opened;
    opened.set_value(device);

    Case spec = case_of(job);
    if (job.find("keep") == std::string::npos) spec.keep = Keep::none;
    if (fault) spec.operation = std::make_shared<FaultyOperation>(spec.operation, *device, fault);
    Heartbeat heartbeat;
    Json result = {{"case", "test"}, {"reason", nullptr}, {"message", ""}};
    run_case(
        spec,
        {opened.get_future(), GetParam(), heartbeat, scratch.folder(), scratch.folder() / "case"},
        result);
    return result;
  }

  // "passed", or the failure's reason and message.
  std::string verdict(const std::string& job, const Fault& fault = {}) {
    const Json result = run(job, fault);
    if (result["reason"].is_null()) {
      return result.value("status", result["message"].get<std::string>());
    }
    return result["reason"].get<std::string>() + ": " + result["message"].get<std::string>();
  }

  Scratch scratch;
};

inline std::string device_name(const testing::TestParamInfo<bool>& info) {
  return info.param ? "Gpu" : "Cpu";
}

}  // namespace gridrun::test

#define GRIDRUN_ON_EACH_DEVICE(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Bool(), gridrun::test::device_name)
