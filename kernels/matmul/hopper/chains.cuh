// What the fp8, i8 and f16x3 kernels share. Each computes its tiles transposed: b is wgmma's left
// operand, from registers, and a is the right one as it lies. A consumer warp takes 16 columns of
// the tile, and a lane two neighbouring ones.
#pragma once

#include "kernels/matmul/ampere/mma.cuh"
#include "kernels/matmul/hopper/launch_pipeline.cuh"
#include "kernels/matmul/hopper/wgmma.cuh"

namespace gridrun::matmul {

template <class T, unsigned M, unsigned N>
using ColumnsShape = TileShape<T, M, N, 1, N / 16>;

// A warp's 16 columns of one stage of b.
using Fragments = std::uint32_t[4][4];

// `FORM(columns, count, inputs, flag)` for each width of the right operand, with the left one in
// the registers `a`.
#define GRIDRUN_REGISTER_FORMS(FORM)                                                \
  if constexpr (Count == 16) FORM("32", 16, "{%16, %17, %18, %19}, %20", "%21");    \
  if constexpr (Count == 64) FORM("128", 64, "{%64, %65, %66, %67}, %68", "%69");   \
  if constexpr (Count == 96) FORM("192", 96, "{%96, %97, %98, %99}, %100", "%101"); \
  if constexpr (Count == 128) FORM("256", 128, "{%128, %129, %130, %131}, %132", "%133")
#define GRIDRUN_REGISTER_INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)

// The first element of c that this lane holds a sum for.
__device__ inline TilePosition own_corner(TilePosition tile) {
  return tile.moved(threadIdx.x % 4 * 2, threadIdx.x / 4 * 2);
}

// Stores `pair(row, left, right)` for the lane's two sums in each of its rows, which count from its
// corner.
template <class Output, class Sum, unsigned Count, class Pair>
__device__ void store_column_pairs(const Product& product, TilePosition tile,
                                   const Sum (&sums)[Count], const Pair& pair) {
  const auto row_of = [](unsigned i) { return i / 2 * 8 + i % 2; };
  Packet<Output, 2> pairs[Count / 2];
#pragma unroll
  for (unsigned i = 0; i < Count / 2; ++i) {
    pairs[i] = pair(row_of(i), sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + i % 2 + 2]);
  }
  write_clipped<Output, 2>(product, own_corner(tile), [&](const auto& writer) {
#pragma unroll
    for (unsigned i = 0; i < Count / 2; ++i) writer.store(row_of(i), 0, pairs[i]);
  });
}

// Tensor cores cut their running sum towards zero, so a long chain drifts. Here each step is a
// chain of its own, and its result is added as an ordinary f32. `Chain` loads the fragments, starts
// the chain's products and stores the sums.
template <class Shape, class Chain>
__global__ void __launch_bounds__(pipeline_threads<Shape>, 1)
    multiply_in_chains(const __grid_constant__ PipelineArguments arguments) {
  run_pipeline<Shape, ReadBy::loads_for_wgmma>(arguments, [&](auto& reader) {
    // The registers cannot hold the largest tile twice, so it goes in two parts.
    constexpr unsigned parts = Shape::m == 256 ? 2 : 1;
    constexpr unsigned part_rows = Shape::m / parts;
    const Chain chain;
    float chain_sums[part_rows / 2] = {};
    for_each_work<Shape>(arguments, [&](const Work& work) {
      float sums[Shape::m / 2] = {};
      if (work.resumes) resume_sums<Shape>(reader, sums);
      const typename Shape::Stage* stage = nullptr;
      Fragments loaded;
      const auto load = [&](bool next_stage) {
        if (next_stage) stage = &reader.acquire();
        chain.load(loaded, stage->b);
      };
      if (Chain::loads_ahead) load(true);
#pragma unroll 1
      for (unsigned left = work.steps; left > 0; --left) {
        if (!Chain::loads_ahead) load(true);
        Fragments fragments;
        chain.arrange(fragments, loaded);
        const std::uint64_t a = describe_operand(stage->a);
#pragma unroll
        for (unsigned part = 0; part < parts; ++part) {
          begin_products();
          chain.start(chain_sums, fragments,
                      advance_operand(a, part * part_rows * swizzled_row_bytes));
          commit_products();
          if (Chain::loads_ahead && part + 1 == parts) load(left > 1);
          // The other warpgroup keeps the tensor cores busy while this one adds.
          wait_for_products<0>();
          pin_sums(chain_sums);
          if (part + 1 == parts) reader.release();
#pragma unroll
          for (unsigned i = 0; i < part_rows / 2; ++i)
            sums[part * part_rows / 2 + i] += chain_sums[i];
        }
      }
      if (work.hands_over) return arguments.handover.give<Shape>(sums);
      Chain::store(arguments.product, work.tile, sums);
    });
  });
}

}  // namespace gridrun::matmul
