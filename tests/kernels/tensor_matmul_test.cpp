// The kernels that use tensor cores, against the model of those, bit for bit.

#include "kernels/matmul.hpp"
#include "kernels/matmul_rules.hpp"
#include "kernels/split_k.hpp"
#include "numeric/product_sums.hpp"
#include "numeric/tensor_samples.hpp"
#include "support/gpu.hpp"
#include "tests/kernels/fenced_array.hpp"

namespace gridrun::test {
namespace {

bool gpu_is_hopper() {
  int generation = 0;
  check_cuda(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, 0), "asking");
  return generation == 9;
}

// GPU memory that serves many products, since allocating takes far longer than they do.
class ReusedMemory {
 public:
  // The start is aligned as a kernel needs it, and 0xff bytes lie before it and follow the end.
  void* clear_for(std::size_t bytes) {
    if (bytes > capacity_ || !array_) {
      capacity_ = 2 * bytes;
      array_ = std::make_unique<FencedArray<std::byte>>(capacity_ + margin);
    }
    bytes_ = bytes;
    check_cuda(cudaMemset(array_->data(), 0xff, bytes + margin), "filling");
    return array_->data();
  }

  const void* upload(const std::vector<std::byte>& bytes) {
    void* const data = clear_for(bytes.size());
    check_cuda(cudaMemcpy(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "uploading");
    return data;
  }

  // Fails the test if the bytes before or after were written.
  template <class T>
  [[nodiscard]] std::vector<T> download() const {
    std::vector<std::byte> bytes(bytes_ + (2 * margin));
    check_cuda(cudaMemcpy(bytes.data(), static_cast<std::byte*>(array_->data()) - margin,
                          bytes.size(), cudaMemcpyDeviceToHost),
               "downloading");
    const std::vector<std::byte> fence(margin, std::byte{0xff});
    EXPECT_EQ(std::memcmp(bytes.data(), fence.data(), margin), 0);
    EXPECT_EQ(std::memcmp(&bytes[margin + bytes_], fence.data(), margin), 0);
    const std::span<const T> values = elements_of<T>(ConstBytes(bytes).subspan(margin, bytes_));
    return {values.begin(), values.end()};
  }

 private:
  static constexpr std::size_t margin = 8192;
  std::unique_ptr<FencedArray<std::byte>> array_;
  std::size_t capacity_ = 0;
  std::size_t bytes_ = 0;
};

struct ProductMemory {
  ReusedMemory a;
  ReusedMemory b;
  ReusedMemory c;
  ReusedMemory workspace;
};

// A product of sampled values, with its operands on the GPU.
class ProductOnGpu {
 public:
  MatmulArguments arguments;

  ProductOnGpu(ProductMemory& memory, Dtype dtype, const SampledProduct& sample)
      : arguments{dtype,           memory.a.upload(sample.a), memory.b.upload(sample.b),
                  nullptr,         sample.product.m,          sample.product.n,
                  sample.product.k},
        memory_(memory),
        sample_(sample) {}

  // The elements of c, whose NaNs are all made the same.
  template <class T>
  [[nodiscard]] std::vector<T> multiply() const {
    MatmulArguments launched = arguments;
    launched.c = memory_.c.clear_for(arguments.m * arguments.n * sizeof(T));
    launched.workspace = memory_.workspace.clear_for(tuned_workspace_bytes(arguments));
    launch_tuned({}, launched);
    static_cast<void>(memory_.workspace.download<std::byte>());
    std::vector<T> values = memory_.c.download<T>();
    for (T& value : values) {
      // What was never written is a NaN too, and has to stay apart.
      const bool written = bits_of(value) != std::numeric_limits<BitsOf<T>>::max();
      if constexpr (!std::is_integral_v<T>) {
        if (written && std::isnan(to_wide(value))) value = round_to<T>(NAN);
      }
    }
    return values;
  }

  // The sums in the order that the manual gives for these arguments.
  [[nodiscard]] std::vector<std::uint32_t> wanted_sums() const {
    const Dtype dtype = arguments.dtype;
    const bool on_tensor_cores = dtype != Dtype::i8 && !tuned_plans(arguments).empty();
    Summation summation{on_tensor_cores ? &tensor::hopper : nullptr,
                        size_of(dtype) == 1 ? fp8_chain_length : 0};
    const KRanges ranges(arguments.k, arguments.split_k);
    for (std::uint64_t i = 1; i < ranges.count(); ++i) summation.splits.push_back(ranges.begin(i));
    std::vector<std::uint32_t> sums(arguments.m * arguments.n);
    sum_products({dtype, sample_.a.data(), sample_.b.data(), arguments.m, arguments.n, arguments.k},
                 summation, sums.data());
    return sums;
  }

  void expect_to_give(const std::vector<std::uint32_t>& sums) const {
    const Dtype output = arguments.f32_output ? Dtype::f32 : product_dtype(arguments.dtype);
    visit_among<Dtype::f32, Dtype::i32, Dtype::f16, Dtype::bf16>(output, [&]<class T>(T) {
      const std::vector<T> got = multiply<T>();
      for (std::size_t i = 0; i < got.size(); ++i) {
        const T want = from_wide<T>(std::bit_cast<decltype(to_wide(T{}))>(sums[i]));
        if (bits_of(got[i]) != bits_of(want)) {
          FAIL() << "element " << i << " has bits " << bits_of(got[i]) << ", not " << bits_of(want);
        }
      }
    });
  }

 private:
  ProductMemory& memory_;
  const SampledProduct& sample_;
};

TEST(TunedTensorCores, SingleInstructionsGiveTheRecordedSums) {
  GRIDRUN_NEEDS_GPU();
  if (!gpu_is_hopper()) GTEST_SKIP() << "the sums were recorded on Hopper";
  ProductMemory memory;
  for (const RecordedFormat& recorded : recorded_formats) {
    const auto on_gpu = [&](const SampledProduct& sample) {
      ProductOnGpu product(memory, recorded.dtype, sample);
      product.arguments.f32_output = size_of(recorded.dtype) < sizeof(float);
      return product.multiply<float>();
    };
    EXPECT_EQ(digest_of_sums(instruction_samples(recorded.format), on_gpu), recorded.digest)
        << name_of(recorded.dtype);
  }
}

class TunedTensorMatmul : public testing::TestWithParam<Dtype> {
 protected:
  void SetUp() override {
    GRIDRUN_NEEDS_GPU();
    if (!gpu_is_hopper()) GTEST_SKIP() << "only Hopper's model is proved";
  }

  static SampledProduct sampled(Values kind, std::size_t m, std::size_t n, std::size_t k) {
    const auto* const row = std::ranges::find(recorded_formats, GetParam(), &RecordedFormat::dtype);
    if (GetParam() == Dtype::i8) return {tensor::e5m2, Values::any_bits, 0, m, n, k};
    return {row == recorded_formats.end() ? tensor::f32 : row->format, kind, 15, m, n, k};
  }

  ProductMemory memory;

  // With each output type, whole and in ranges.
  static void expect_every_form(ProductOnGpu& product) {
    for (const std::uint64_t split_k : {1, 3}) {
      product.arguments.split_k = split_k;
      const std::vector<std::uint32_t> sums = product.wanted_sums();
      product.arguments.f32_output = false;
      product.expect_to_give(sums);
      product.arguments.f32_output = size_of(product_dtype(GetParam())) < sizeof(float);
      if (product.arguments.f32_output) product.expect_to_give(sums);
    }
  }
};

TEST_P(TunedTensorMatmul, EveryPlanIsRightAtItsEdges) {
  for (const std::size_t odd : {0, 3}) {
    const SampledProduct sample = sampled(Values::usual, 536 - odd, 272 - odd, 400 - odd);
    ProductOnGpu product(memory, GetParam(), sample);
    product.arguments.multiprocessors = 4;
    const std::vector<std::uint32_t> sums = product.wanted_sums();
    for (const matmul::Plan& plan : tuned_plans(product.arguments)) {
      SCOPED_TRACE(testing::Message() << plan.cluster_m() << " x " << plan.cluster_n() << " in "
                                      << plan.cluster_blocks() << ", odd " << odd);
      product.arguments.plan = &plan;
      product.expect_to_give(sums);
    }
  }
}

TEST_P(TunedTensorMatmul, TakesEveryKindOfValue) {
  for (int kind = 0; kind < kinds_of_values; ++kind) {
    SCOPED_TRACE(testing::Message() << "kind " << kind);
    const SampledProduct sample = sampled(static_cast<Values>(kind), 35, 70, kind % 2 ? 40 : 390);
    ProductOnGpu product(memory, GetParam(), sample);
    expect_every_form(product);
  }
}

TEST_P(TunedTensorMatmul, IsRightForAnyK) {
  for (const std::size_t k : {0, 1, 3, 4, 7, 8, 15, 16, 17, 33, 127, 129, 1000, 8192, 65536}) {
    SCOPED_TRACE(testing::Message() << "k " << k);
    const SampledProduct sample = sampled(Values::usual, k % 2 == 0 ? 9 : 1, 17, k);
    ProductOnGpu product(memory, GetParam(), sample);
    expect_every_form(product);
  }
}

TEST_P(TunedTensorMatmul, FollowsTheFmaChainWithoutTensorCores) {
  const SampledProduct sample = sampled(Values::usual, 71, 69, 390);
  ProductOnGpu product(memory, GetParam(), sample);
  product.arguments.highest_architecture = 75;
  expect_every_form(product);
}

INSTANTIATE_TEST_SUITE_P(, TunedTensorMatmul,
                         testing::Values(Dtype::f16, Dtype::bf16, Dtype::tf32, Dtype::f8e4m3,
                                         Dtype::f8e5m2, Dtype::i8, Dtype::f16x3),
                         [](const auto& dtype) { return std::string(name_of(dtype.param)); });

}  // namespace
}  // namespace gridrun::test
