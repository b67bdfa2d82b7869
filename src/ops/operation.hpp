#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/host_array.hpp"
#include "device/device.hpp"
#include "verify/expectation.hpp"

namespace gridrun {

// An array in device memory. One that is both an input and an output is updated in place.
struct Buffer {
  std::string name;
  Dtype dtype = Dtype::f32;
  Shape shape;
  SharedSource source;  // an input's
  bool is_output = false;

  [[nodiscard]] bool is_input() const { return source != nullptr; }
  [[nodiscard]] std::uint64_t count() const { return element_count(shape); }
  [[nodiscard]] std::uint64_t bytes() const { return saturating_multiply(count(), size_of(dtype)); }
};

struct LaunchRequest {
  bool on_gpu = false;
  Queue queue;
  std::span<std::byte* const> buffers;  // in the case's order
  std::byte* workspace = nullptr;
  std::optional<LaunchShape> shape;  // nothing: `auto`
};

struct CheckRequest {
  std::span<const Buffer> buffers;
  // For each buffer, its content before the launch. Inputs that stream, and outputs, have none.
  std::span<const SharedArray> inputs;
  std::optional<std::uint64_t> sample_seed;  // nothing: check every element
  std::optional<Tolerance> tolerance;        // replaces the default check
};

// One for each buffer, of which only the outputs' matter.
using Expectations = std::vector<Expectation>;

// An extra launch, on other inputs, whose answer is exact.
struct Probe {
  std::string name;
  std::vector<SharedSource> sources;  // replace those of the first buffers
  std::function<Expectations(const CheckRequest&)> expectations;
};

// What the compiler gave a user's kernel.
struct KernelResources {
  std::uint64_t registers = 0;
  std::uint64_t static_shared_bytes = 0;
  std::uint64_t local_bytes = 0;
  std::optional<std::uint64_t> spill_bytes;
};

// A built-in operation or a user's kernel, bound to one case's dtype and sizes.
class Operation {
 public:
  virtual ~Operation() = default;

  // Whether its results have the same bits on every device.
  [[nodiscard]] virtual bool exact() const { return true; }
  [[nodiscard]] virtual double flops() const { return 0; }
  // Whether the reference needs only the same stretch of each input, so that none is held whole.
  [[nodiscard]] virtual bool streams_inputs() const { return false; }
  // The host memory that expectations() holds at its peak.
  [[nodiscard]] virtual std::uint64_t reference_bytes(bool /*sampled*/) const { return 0; }
  [[nodiscard]] virtual bool needs_gpu() const { return false; }
  // Whether expectations() runs a function of the user's.
  [[nodiscard]] virtual bool calls_user_code() const { return false; }
  // Whether `launch: auto` on the CPU device runs the full reference's own code, which can then
  // only be checked by sample.
  [[nodiscard]] virtual bool cpu_runs_reference() const { return false; }

  // Comes before expectations() and launch(), for an operation that needs a GPU.
  virtual std::optional<KernelResources> load(const DeviceInfo& /*gpu*/) { return std::nullopt; }
  [[nodiscard]] virtual std::uint64_t workspace_bytes(bool /*on_gpu*/) const { return 0; }
  // Untimed set-up for each launch.
  virtual void before_launch(const LaunchRequest& /*request*/) const {}
  // Returns the shape launched, or nothing if the work took no grid.
  [[nodiscard]] virtual std::optional<LaunchShape> launch(const LaunchRequest& request) const = 0;

  [[nodiscard]] virtual Expectations expectations(const CheckRequest& request) const = 0;
  [[nodiscard]] virtual std::vector<Probe> probes(std::uint64_t /*seed*/) const { return {}; }
};

}  // namespace gridrun
