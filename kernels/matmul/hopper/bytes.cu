// fp8 and i8 products by wgmma. In 8-bit types it reads shared memory only along k, and the rows of
// b run along n. So b is transposed on its way into registers, and needs no transposed copy.

#include "kernels/matmul/hopper/chains.cuh"
#include "numeric/fp8.hpp"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_k = 32;

// ldmatrix transposes pairs of bytes, which leaves a lane with two values of k for each of two
// columns in a register. Two such registers are then sorted into one for each column.
class ByteLoader {
 public:
  __device__ void load(Fragments& loaded, const void* b) const {
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      load_transposed(loaded[i], &at_offset<char>(b, offset_, i * product_k * swizzled_row_bytes));
    }
  }

  __device__ void arrange(Fragments& fragments, const Fragments& loaded) const {
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) {
      const std::uint32_t* pair = &loaded[i / 4][i % 4 / 2 * 2];
      fragments[i / 4][i % 4] = permute(pair[0], pair[1], i % 2 == 0 ? even_bytes_ : odd_bytes_);
    }
  }

 private:
  // Unlike __byte_perm, this does not mask the selector first.
  __device__ static std::uint32_t permute(std::uint32_t low, std::uint32_t high,
                                          unsigned selector) {
    std::uint32_t bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selector));
    return bytes;
  }

  // Lane t of each four needs k from 4 t to 4 t + 3. Lanes 2 and 3 get their two pairs in the other
  // order, so that the eight rows of a matrix lie in different banks.
  __device__ static unsigned own_row() {
    const unsigned matrix = threadIdx.x % 32 / 8;
    const unsigned t = threadIdx.x % 8 / 2;
    return matrix / 2 * 16 + 4 * t + 2 * (matrix % 2 ^ t / 2) + threadIdx.x % 2;
  }

  unsigned offset_ = computed_once(swizzled_offset<char>(own_row(), threadIdx.x / 32 * 16));
  unsigned even_bytes_ = computed_once(threadIdx.x % 4 < 2 ? 0x6420 : 0x2064);
  unsigned odd_bytes_ = computed_once(even_bytes_ + 0x1111);
};

#define GRIDRUN_E4M3(columns, count, inputs, flag)                               \
  GRIDRUN_WGMMA("m64n" columns "k32.f32.e4m3.e4m3", count, inputs, flag, "1, 1", \
                GRIDRUN_REGISTER_INPUTS)
#define GRIDRUN_E5M2(columns, count, inputs, flag)                               \
  GRIDRUN_WGMMA("m64n" columns "k32.f32.e5m2.e5m2", count, inputs, flag, "1, 1", \
                GRIDRUN_REGISTER_INPUTS)

template <class T, unsigned Count>
__device__ void start_fp8_product(float (&sums)[Count], const std::uint32_t (&a)[4],
                                  std::uint64_t b, bool accumulate) {
  if constexpr (std::is_same_v<T, F8E4M3>) {
    GRIDRUN_REGISTER_FORMS(GRIDRUN_E4M3);
  } else {
    GRIDRUN_REGISTER_FORMS(GRIDRUN_E5M2);
  }
}

// The same list of sums, as integer registers.
#undef GRIDRUN_SUMS_4
#define GRIDRUN_SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define GRIDRUN_I8(columns, count, inputs, flag)                                                  \
  asm volatile("{ .reg .pred add;\nsetp.ne.b32 add, " flag                                        \
               ", 0;\n"                                                                           \
               "wgmma.mma_async.sync.aligned.m64n" columns "k32.s32.s8.s8 {" GRIDRUN_TEXT_##count \
               "}, " inputs ", add; }"                                                            \
               : GRIDRUN_SUMS_##count(0)                                                          \
               : GRIDRUN_REGISTER_INPUTS, "r"(static_cast<int>(accumulate)))

template <unsigned Count>
__device__ void start_i8_product(int (&sums)[Count], const std::uint32_t (&a)[4], std::uint64_t b,
                                 bool accumulate) {
  GRIDRUN_REGISTER_FORMS(GRIDRUN_I8);
}

// A step's 128 products, of which a chain keeps only 13 bits.
template <class T>
struct Fp8Chain : ByteLoader {
  // The other warpgroup's chain is too short to cover both the additions and the loads.
  static constexpr bool loads_ahead = true;

  template <unsigned Count>
  __device__ static void start(float (&sums)[Count], const Fragments& b, std::uint64_t a) {
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      start_fp8_product<T>(sums, b[i], advance_operand(a, i * product_k), i > 0);
    }
  }

  // The sums are never -0, and a NaN has the bits 0x7fffffff, as in the f16 and bf16 kernels.
  template <unsigned Count>
  __device__ static void store(const Product& product, TilePosition tile,
                               const float (&sums)[Count]) {
    if (product.f32_output) {
      return store_column_pairs<float>(product, tile, sums, [](unsigned, float left, float right) {
        return Packet<float, 2>{left, right};
      });
    }
    store_column_pairs<Bf16>(product, tile, sums, [](unsigned, float left, float right) {
      return arithmetic::from_bits<Packet<Bf16, 2>>(round_pair<Bf16>(left, right));
    });
  }
};

// Integer sums are exact, so one chain covers all of k.
template <class Shape>
__global__ void __launch_bounds__(pipeline_threads<Shape>, 1)
    multiply_i8(const __grid_constant__ PipelineArguments arguments) {
  run_pipeline<Shape, ReadBy::loads_for_wgmma>(arguments, [&](auto& reader) {
    const ByteLoader loader;
    int sums[Shape::m / 2] = {};
    for_each_work<Shape>(arguments, [&](const Work& work) {
      if (work.resumes) resume_sums<Shape>(reader, sums);
#pragma unroll 1
      for (unsigned step = 0; step < work.steps; ++step) {
        const auto& stage = reader.acquire();
        Fragments loaded;
        Fragments fragments;
        loader.load(loaded, stage.b);
        loader.arrange(fragments, loaded);
        begin_products();
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
          start_i8_product(sums, fragments[i],
                           advance_operand(describe_operand(stage.a), i * product_k),
                           work.resumes || step > 0 || i > 0);
        }
        commit_products();
        // The other warpgroup keeps the tensor cores busy until the next fragments are loaded.
        wait_for_products<0>();
        reader.release();
      }
#pragma unroll
      for (int& sum : sums) asm volatile("" : "+r"(sum)::"memory");
      if (work.hands_over) return arguments.handover.give<Shape>(sums);
      store_column_pairs<int>(
          arguments.product, work.tile, sums,
          [](unsigned, int left, int right) { return Packet<int, 2>{left, right}; });
    });
  });
}

template <class T, unsigned M>
constexpr TileKernel fp8_kernel(TileCost cost) {
  using Shape = ColumnsShape<T, M, 128>;
  return pipeline_kernel<Shape, multiply_in_chains<Shape, Fp8Chain<T>>>(
      cost, Cooperation::last_round_and_clusters);
}

template <unsigned M>
constexpr TileKernel i8_kernel(TileCost cost) {
  using Shape = ColumnsShape<std::int8_t, M, 128>;
  return pipeline_kernel<Shape, multiply_i8<Shape>>(cost, Cooperation::last_round_and_clusters);
}

template <class T>
constexpr TileKernel fp8_kernels[] = {
    fp8_kernel<T, 256>({620, 4300}), fp8_kernel<T, 192>({484, 2400}),
    fp8_kernel<T, 128>({365, 2300}), fp8_kernel<T, 32>({175, 400})};

constexpr TileKernel i8_kernels[] = {i8_kernel<256>({606, 4600}), i8_kernel<128>({353, 2300}),
                                     i8_kernel<32>({180, 300})};

}  // namespace

TileKernels hopper_byte_kernels(Dtype dtype) {
  if (dtype == Dtype::i8) return i8_kernels;
  return dtype == Dtype::f8e4m3 ? fp8_kernels<F8E4M3> : fp8_kernels<F8E5M2>;
}

}  // namespace gridrun::matmul
