#include "reference/same_code.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {
namespace {

class SameCodeReference : public Reference {
 public:
  SameCodeReference(Program program, bool built_alike)
      : program_(std::move(program)), built_alike_(built_alike) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer> buffers,
                                     const Coverage&) const override {
    constexpr std::uint64_t checked_copies = 12;  // what the interpreter's checks take, at most
    std::uint64_t bytes = 0;
    for (const Buffer& buffer : buffers) {
      const std::uint64_t copies = buffer.is_output ? checked_copies : 1;
      bytes = saturating_add(bytes, saturating_multiply(buffer.bytes(), copies));
    }
    return {.host_bytes = bytes};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const auto& [buffers, held] = request.inputs;
    std::vector<Expected> all(buffers.size());
    if (request.device().identity.kind == "cpu") return all;  // nothing is compared with itself
    std::vector<std::shared_ptr<HostArray>> arrays;
    BufferPointers pointers;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      arrays.push_back(std::make_shared<HostArray>(buffers[i].dtype, buffers[i].shape));
      const Bytes bytes = arrays[i]->bytes();
      std::ranges::fill(bytes, std::byte{0});
      if (held[i]) copy_bytes(held[i]->bytes(), bytes.data());
      pointers.buffers.push_back(bytes.data());
    }
    const RunReport report = request.run_on_cpu(program_, pointers);
    const std::string doubt = why_bits_may_differ(report);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (!buffers[i].is_output) continue;
      const bool exact = doubt.empty() && !request.has_tolerance;
      all[i] = exact ? expect_bits(arrays[i]) : expect_near(arrays[i]);
    }
    request.warn(
        "the reference is the same code on the CPU, so it cannot show a wrong formula" +
        (doubt.empty() ? "" : fmt::format("; floats were compared by tolerance, since {}", doubt)));
    return all;
  }

 private:
  [[nodiscard]] std::string why_bits_may_differ(const RunReport& report) const {
    if (!built_alike_) return "the case is timed or gives nvcc's options";
    if (!report.findings.empty()) return "the CPU has findings";
    if (report.may_differ_because.empty()) return "";
    return fmt::format("the code uses {}", report.may_differ_because);
  }

  Program program_;
  bool built_alike_;
};

}  // namespace

SharedReference same_code_reference(Program program, bool built_alike) {
  return std::make_shared<SameCodeReference>(std::move(program), built_alike);
}

}  // namespace gridrun
