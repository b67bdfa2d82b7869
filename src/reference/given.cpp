#include "reference/given.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"

namespace gridrun {
namespace {

class GivenValues : public Reference {
 public:
  using Values = std::function<SharedArray(const Inputs&, const Buffer& output)>;

  GivenValues(std::string name, std::size_t output, Values values)
      : name_(std::move(name)), output_(output), values_(std::move(values)) {}

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer> buffers,
                                     const Coverage&) const override {
    return {buffers[output_].bytes()};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    std::vector<Expected> all(request.inputs.buffers.size());
    all[output_] = expect_near(values_(request.inputs, request.inputs.buffers[output_]));
    return all;
  }

 private:
  std::string name_;
  std::size_t output_;
  Values values_;
};

SharedArray formula_values(const Formula& formula, const Inputs& inputs, const Buffer& output) {
  std::map<std::string, SharedArray> named;
  for (std::size_t i = 0; i < inputs.buffers.size(); ++i) {
    named[inputs.buffers[i].name] = inputs.held[i];
  }
  try {
    return materialise(*formula.source(output.dtype, Formula::Overflow::wrap, named), output.dtype,
                       output.shape);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the formula for '{}' fails {}", output.name, error.what()));
  }
}

}  // namespace

SharedReference formula_reference(Formula formula, std::size_t output) {
  return std::make_shared<GivenValues>("formula", output,
                                       std::bind_front(formula_values, std::move(formula)));
}

SharedReference file_reference(SharedSource values, std::size_t output) {
  return std::make_shared<GivenValues>(
      "file", output, [values = std::move(values)](const Inputs&, const Buffer& buffer) {
        return materialise(*values, buffer.dtype, buffer.shape);
      });
}

}  // namespace gridrun
