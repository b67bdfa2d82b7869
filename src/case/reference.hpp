// The interface to whatever says what a case's outputs should hold. A reference knows nothing of
// the launch, and shares no code with what it checks. src/reference has the implementations.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "array/host_array.hpp"
#include "case/buffer.hpp"
#include "case/device.hpp"
#include "case/tolerance.hpp"

namespace gridrun {

// A case's buffers as they are before the launch.
struct Inputs {
  std::vector<Buffer> buffers;
  std::vector<SharedArray> held;  // for each buffer: its content, if that is in host memory
};

// Which elements of an output are compared.
struct Coverage {
  std::optional<std::uint64_t> sample_seed;  // nothing: all

  // A sample's sorted indices: seeded ones, both ends, and points along the four edges.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> positions(const Shape& shape) const;
};

// What one output should hold.
struct Expected {
  // Fills `want` with the elements from index `first` on. `inputs` holds the same stretch of each
  // input, for a reference that streams.
  using Fill =
      std::function<void(std::uint64_t first, std::span<const ConstBytes> inputs, Bytes want)>;
  // For an element whose bits differ; see error_ratio().
  using ErrorRatio =
      std::function<double(std::uint64_t index, const Number& got, const Number& want)>;

  Fill fill;  // empty if the reference has nothing to say of this buffer
  // Under `tolerance` the values must be `whole`, and the case chooses the tolerance.
  Rule rule = Rule::bits;
  ErrorRatio error_ratio;  // under `bound`
  SharedArray whole;
  bool random_access = false;  // whether `fill` works for any index without `inputs`
  // The chip whose tensor cores would give `fill`'s bits, if any. Then `tile` may tell the rows and
  // columns that one block computes.
  std::string model;
  std::function<Shape()> tile;
};

Expected expect_bits(SharedSource wanted);
// Values that were worked out in another order or precision than the kernel's.
Expected expect_near(SharedArray wanted);

struct ReferenceNeeds {
  std::uint64_t host_bytes = 0;  // at its peak
  // Whether it needs only the same stretch of each input, so that none has to be held whole.
  bool streams_inputs = false;
  const HostFunction* function = nullptr;  // the user's code that it calls, if any
};

// What may decide how strict a reference is.
struct CheckTerms {
  int rules = 0;  // see CaseOptions
  // Whether a tolerance of the job's replaces the reference's own rule.
  bool has_tolerance = false;
  // It may wait for a GPU to start, so call it only if the answer depends on the device.
  std::function<const DeviceInfo&()> device;
};

struct ReferenceRequest : CheckTerms {
  const Inputs& inputs;
  Coverage coverage;
  // Runs a program on arrays in host memory. What the CPU finds counts for the case.
  std::function<RunReport(const Program&, const BufferPointers&)> run_on_cpu;
  std::function<void(std::string)> warn;
};

class Reference;
using SharedReference = std::shared_ptr<const Reference>;

// An extra launch, on other inputs, whose answer is exact.
struct ExactTest {
  std::string name;
  std::vector<SharedSource> sources;  // replace those of the first buffers
  SharedReference reference;
};

class Reference {
 public:
  virtual ~Reference() = default;

  // For records: "formula", "matmul".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual ReferenceNeeds needs(std::span<const Buffer> buffers,
                                             const Coverage& coverage) const = 0;
  // One for each buffer. Throws BadInput if the user's reference fails on these inputs.
  [[nodiscard]] virtual std::vector<Expected> compute(const ReferenceRequest& request) const = 0;
  // For a reference whose rule is too loose to be the only check.
  [[nodiscard]] virtual std::vector<ExactTest> exact_tests(std::uint64_t /*seed*/,
                                                           const CheckTerms& /*terms*/) const {
    return {};
  }
};

}  // namespace gridrun
