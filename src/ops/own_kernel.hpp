#pragma once

#include "array/formula.hpp"
#include "ops/builtin.hpp"
#include "ops/kernel_library.hpp"
#include "ops/matmul_check.hpp"

namespace gridrun {

// `expect` for one output. A digest is the case's to check.
struct OutputExpectation {
  std::optional<Formula> formula;
  SharedSource file;
  std::optional<Tolerance> tolerance;
};

struct HostFunction {
  KernelVariant variant;
  std::vector<Argument> arguments;
};

// `reference: {op: ...}`
struct OpReference {
  std::shared_ptr<Operation> operation;
  std::optional<MatmulCheck> matmul;  // replaces the operation's own check
  std::vector<std::size_t> buffers;   // the case's buffer for each of the op's
  std::size_t input_count = 0;
};

struct OwnKernelSpec {
  KernelVariant variant;
  LaunchShape shape;
  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  std::vector<Argument> symbols;            // one for each of the variant's
  std::vector<OutputExpectation> expected;  // one for each buffer
  std::optional<HostFunction> function;
  std::optional<OpReference> op;
  bool custom_tolerance = false;
};

class OwnKernel : public Operation {
 public:
  explicit OwnKernel(OwnKernelSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] const OwnKernelSpec& spec() const { return spec_; }
  [[nodiscard]] std::vector<KernelVariant> variants() const;
  // Throws BadInput where the job does not fit the code. Variants that do not compile are skipped.
  void check_signatures(int architecture) const;
  // The half of load() that needs no GPU.
  void load_libraries(int architecture);

  [[nodiscard]] bool exact() const override;
  [[nodiscard]] double flops() const override;
  [[nodiscard]] bool needs_gpu() const override { return true; }
  [[nodiscard]] bool calls_user_code() const override { return spec_.function.has_value(); }
  [[nodiscard]] std::uint64_t reference_bytes(bool sampled) const override;
  std::optional<KernelResources> load(const DeviceInfo& gpu) override;
  void before_launch(const LaunchRequest& request) const override;
  [[nodiscard]] std::optional<LaunchShape> launch(const LaunchRequest& request) const override;
  [[nodiscard]] Expectations expectations(const CheckRequest& request) const override;
  [[nodiscard]] std::vector<Probe> probes(std::uint64_t seed) const override;

 private:
  [[nodiscard]] std::vector<SharedArray> run_host_function(const HostFunction& function,
                                                           const CheckRequest& request) const;

  OwnKernelSpec spec_;
  std::unique_ptr<KernelLibrary> kernel_;
  std::unique_ptr<KernelLibrary> function_;
};

}  // namespace gridrun
