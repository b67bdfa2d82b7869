#include "reference/python_reference.hpp"

namespace gridrun {
namespace {

class PythonReference : public Reference {
 public:
  PythonReference(std::shared_ptr<Python> python, PythonCall call, std::vector<std::size_t> checked)
      : python_(std::move(python)), call_(std::move(call)), checked_(std::move(checked)) {}

  [[nodiscard]] std::string name() const override {
    return call_.code.file.empty() ? "numpy" : "python";
  }

  // Python's copies, and a result in f64 on both sides. Its temporary arrays cannot be known.
  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer> buffers,
                                     const Coverage& /*coverage*/) const override {
    std::uint64_t bytes = 0;
    for (const Buffer& buffer : buffers) {
      bytes = saturating_add(bytes, saturating_multiply(buffer.count(), buffer.is_output ? 16 : 4));
    }
    return {.host_bytes = bytes};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const std::vector<Buffer>& buffers = request.inputs.buffers;
    std::vector<PythonWanted> wanted;
    for (const std::size_t index : checked_) {
      const Dtype dtype = buffers[index].dtype;
      wanted.push_back(
          {buffers[index].name, is_integer(dtype) ? std::optional(dtype) : std::nullopt});
    }
    const std::vector<SharedArray> results = python_->call(call_, request.inputs.held, wanted);
    std::vector<Expected> all(buffers.size());
    for (std::size_t i = 0; i < checked_.size(); ++i) {
      const Buffer& output = buffers[checked_[i]];
      const SharedSource values = python_result_as(results.at(i), call_.code.label(), output);
      all[checked_[i]] = expect_near(materialise(*values, output.dtype, output.shape));
    }
    return all;
  }

 private:
  std::shared_ptr<Python> python_;
  PythonCall call_;
  std::vector<std::size_t> checked_;
};

}  // namespace

SharedReference python_reference(std::shared_ptr<Python> python, PythonCall call,
                                 std::vector<std::size_t> checked) {
  return std::make_shared<PythonReference>(std::move(python), std::move(call), std::move(checked));
}

}  // namespace gridrun
