#include "reference/borrowed.hpp"

namespace gridrun {
namespace {

// An expected output as a source, fed from whole inputs if its reference streams them.
struct ExpectedValues : Source {
  Expected::Fill fill;
  std::vector<SharedArray> streamed;

  void read(std::uint64_t first, Bytes into) const override {
    std::vector<ConstBytes> stretches;
    stretches.reserve(streamed.size());
    for (const SharedArray& input : streamed) {
      stretches.push_back(input->bytes().subspan(first * size_of(input->dtype()), into.size()));
    }
    fill(first, stretches, into);
  }
};

class Borrowed : public Reference {
 public:
  explicit Borrowed(BorrowedReference reference) : lent_(std::move(reference)) {}

  [[nodiscard]] std::string name() const override { return lent_.builtin->name(); }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer> buffers,
                                     const Coverage& coverage) const override {
    const std::vector<Buffer> own = in_builtins_order(buffers);
    std::uint64_t bytes = lent_.builtin->needs(own, coverage).host_bytes;
    for (const Buffer& buffer : own) {
      if (buffer.is_output && !lent_.keeps_rule) bytes = saturating_add(bytes, buffer.bytes());
    }
    return {bytes};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const Inputs inputs{in_builtins_order<Buffer>(request.inputs.buffers),
                        in_builtins_order<SharedArray>(request.inputs.held)};
    std::vector<Expected> answers =
        lent_.builtin->compute({request, inputs, lent_.keeps_rule ? request.coverage : Coverage()});
    std::vector<Expected> all(request.inputs.buffers.size());
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (!answers[i].fill) continue;
      all[lent_.buffers[i]] =
          lent_.keeps_rule ? std::move(answers[i]) : values_alone(answers, i, inputs);
    }
    return all;
  }

  [[nodiscard]] std::vector<ExactTest> exact_tests(std::uint64_t seed,
                                                   const CheckTerms& terms) const override {
    if (!lent_.keeps_exact_tests) return {};
    std::vector<ExactTest> tests = lent_.builtin->exact_tests(seed, terms);
    for (ExactTest& test : tests) test.reference = borrow({test.reference, lent_.buffers, true});
    return tests;
  }

 private:
  template <class T>
  [[nodiscard]] std::vector<T> in_builtins_order(std::span<const T> items) const {
    std::vector<T> ordered;
    ordered.reserve(lent_.buffers.size());
    for (const std::size_t index : lent_.buffers) ordered.push_back(items[index]);
    return ordered;
  }

  [[nodiscard]] Expected values_alone(std::span<const Expected> answers, std::size_t output,
                                      const Inputs& inputs) const {
    ExpectedValues values;
    values.fill = answers[output].fill;
    if (lent_.builtin->needs(inputs.buffers, {}).streams_inputs) {
      for (std::size_t i = 0; !answers[i].fill; ++i) values.streamed.push_back(inputs.held[i]);
    }
    const Buffer& buffer = inputs.buffers[output];
    return expect_near(materialise(values, buffer.dtype, buffer.shape));
  }

  BorrowedReference lent_;
};

}  // namespace

SharedReference borrow(BorrowedReference reference) {
  return std::make_shared<Borrowed>(std::move(reference));
}

}  // namespace gridrun
