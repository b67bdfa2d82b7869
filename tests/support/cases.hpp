#pragma once

// Runs cases in the test's own process, on either device, with faults planted if need be.

#include <spdlog/spdlog.h>

#include "device/devices.hpp"
#include "execute/case_run.hpp"
#include "job/plan.hpp"
#include "kernels/launch_stream.hpp"
#include "record/result_json.hpp"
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
      : stream_(device.memory().stream(0)), buffers_(buffers) {}

  template <class T>
  [[nodiscard]] std::vector<T> read(std::size_t buffer, std::int64_t offset,
                                    std::size_t count) const {
    std::vector<T> elements(count);
    stream_.copy(reinterpret_cast<std::byte*>(elements.data()), address<T>(buffer, offset),
                 count * sizeof(T));
    stream_.wait();
    return elements;
  }

  template <class T>
  void write(std::size_t buffer, std::int64_t offset, const std::vector<T>& elements) const {
    stream_.copy(address<T>(buffer, offset), reinterpret_cast<const std::byte*>(elements.data()),
                 elements.size() * sizeof(T));
    stream_.wait();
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

  CopyStream& stream_;
  std::span<std::byte* const> buffers_;
};

// Stands in for the kernel: it calls `kernel` and does its harm before or after.
using Fault = std::function<void(const LaunchMemory& memory, const std::function<void()>& kernel)>;

inline void plant(const Fault& fault, Device& device, Program& program) {
  auto& kernel = std::get<BuiltinKernel>(program.code);
  for (KernelVersion* const version : {&kernel.gpu, &kernel.cpu}) {
    version->launch = [fault, &device, sound = version->launch](
                          const LaunchStream& queue,
                          const BufferPointers& pointers) -> std::optional<LaunchShape> {
      if (queue.load_only) return sound(queue, pointers);
      fault(LaunchMemory(device, pointers.buffers), [&] { sound(queue, pointers); });
      return std::nullopt;
    };
  }
}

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
    Case spec = case_of(job);
    if (job.find("keep") == std::string::npos) spec.options.keep = Keep::none;
    if (fault) plant(fault, *device, spec.program);
    WorkerState worker;
    CaseResult result{{"test"}};
    run_case(spec, {*device, worker, scratch.folder(), scratch.folder() / "case"}, result);
    const ResultLine line = encode_result(result);
    EXPECT_EQ(encode_result(line.decode()).text, line.text) << "decoding lost something";
    return parse_json(line.text);
  }

  // "passed", or the failure's reason and message.
  std::string verdict(const std::string& job, const Fault& fault = {}) {
    const Json result = run(job, fault);
    if (result["reason"].is_null())
      return result[result["message"].is_null() ? "status" : "message"];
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
