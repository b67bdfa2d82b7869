// f32 and i32 products on CUDA cores. The copy engine does all the fetching, so the consumer warps
// issue little but multiply-adds: in the largest tile, 128 for every six loads.

#include "kernels/matmul/hopper/launch_pipeline.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned lanes_down = 8;
constexpr unsigned lanes_across = 4;
constexpr unsigned warps_down = 4;
constexpr unsigned warps_across = 2;
constexpr unsigned quad_k = 4;  // the values of k in one packet of a

// b is one unswizzled box, since a warp reads along its rows.
template <class T, unsigned M, unsigned N>
using CoreShape = TileShape<T, M, N, Pairing::none, BoxLayout::plain>;

// ptxas moves no instruction across a profiler event, which does nothing else. Left free, it mixes
// the multiply-adds of several k, and about one in three then waits for a register bank.
__device__ void keep_instruction_order() { asm volatile("pmevent 0;" ::: "memory"); }

// A thread's share of a tile: every eighth row and every fourth packet of its warp's part. It holds
// two sets of operands, and loads one while it multiplies the other.
template <class Shape>
class ThreadTile {
 public:
  using T = typename Shape::Element;
  using Stage = typename Shape::Stage;

  // Lanes that read the same packet are neighbours, which halves the cycles of a 16-byte load.
  __device__ ThreadTile()
      : first_row_(threadIdx.x / 32 / warps_across * rows * lanes_down +
                   threadIdx.x / 2 % lanes_down),
        first_packet_(threadIdx.x / 32 % warps_across * packets * lanes_across +
                      threadIdx.x / 16 % 2 * 2 + threadIdx.x % 2),
        a_offset_(computed_once(swizzled_offset<T>(first_row_, 0))),
        b_offset_(computed_once(first_packet_ * packet_bytes)) {}

  __device__ void begin(const Stage& stage) { load_quad(a_[0], stage, 0); }

  // Returns the stage that `acquire_next` gave, with its first operands loaded.
  template <class Acquire>
  __device__ const Stage* multiply(const Stage& stage, const Acquire& acquire_next) {
    const Stage* following = acquire_next();
#pragma unroll 1
    for (unsigned first = 0; first < quads; first += quads_per_pass) {
      const unsigned next_first = (first + quads_per_pass) % quads;
#pragma unroll
      for (unsigned quad = 0; quad < quads_per_pass; ++quad) {
#pragma unroll
        for (unsigned k = 0; k < quad_k; ++k) {
          if (k + 1 < quad_k) {
            load_b(b_[(k + 1) % 2], stage, first, quad * quad_k + k + 1);
          } else if (quad + 1 < quads_per_pass) {
            load_quad(a_[(quad + 1) % 2], stage, first + quad + 1);
          } else {
            load_quad(a_[0], next_first == 0 ? *following : stage, next_first);
          }
          add_outer_product(a_[quad % 2], b_[k % 2], k);
          if (large) keep_instruction_order();
        }
      }
    }
    return following;
  }

  __device__ void store(const Product& product, TilePosition tile) const {
    const ClippedWriter<T, 4> writer(product,
                                     {tile.row + first_row_, tile.column + first_packet_ * 4});
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
#pragma unroll
      for (unsigned j = 0; j < columns; j += 4) {
        const T* sums = &sums_[i][j];
        writer.store(
            i * lanes_down, j * lanes_across,
            {finish<T>(sums[0]), finish<T>(sums[1]), finish<T>(sums[2]), finish<T>(sums[3])});
      }
    }
  }

 private:
  static constexpr unsigned rows = Shape::m / warps_down / lanes_down;
  static constexpr unsigned columns = Shape::n / warps_across / lanes_across;
  static constexpr unsigned packets = columns / 4;
  static constexpr bool large = rows * columns >= 128;
  static constexpr unsigned quads = Shape::k / quad_k;
  // A whole stage of the large tile would overflow the instruction cache.
  static constexpr unsigned quads_per_pass = large ? 2 : quads;

  // Loads a quad's a and its first b.
  __device__ void load_quad(Packet<T> (&a)[rows], const Stage& stage, unsigned quad) {
    load_b(b_[0], stage, quad, 0);
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
      a[i] = at_offset<Packet<T>>(stage.a, a_offset_ ^ quad * packet_bytes,
                                  i * lanes_down * swizzled_row_bytes);
    }
  }

  __device__ void load_b(Packet<T> (&b)[packets], const Stage& stage, unsigned quad,
                         unsigned k) const {
#pragma unroll
    for (unsigned j = 0; j < packets; ++j) {
      b[j] = at_offset<Packet<T>>(stage.b[0][quad * quad_k], b_offset_,
                                  k * Shape::n * sizeof(T) + j * lanes_across * packet_bytes);
    }
  }

  // Registers lie in two banks, even and odd, and a multiply-add takes an extra cycle unless it
  // repeats an operand of the one before and finds the other two in different banks. So the rows
  // are walked back and forth, turning at a column whose b is in the same bank as a.
  __device__ void add_outer_product(const Packet<T> (&a)[rows], const Packet<T> (&b)[packets],
                                    unsigned k) {
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
#pragma unroll
      for (unsigned step = 0; step < columns; ++step) {
        const unsigned along = i % 2 == 0 ? step : columns - 1 - step;
        const unsigned j = along ^ (k % 2) ^ (along >= columns - 2 ? 1 : 0);
        sums_[i][j] = arithmetic::multiply_add(a[i][k], b[j / 4][j % 4], sums_[i][j]);
      }
    }
  }

  unsigned first_row_;
  unsigned first_packet_;
  unsigned a_offset_;
  unsigned b_offset_;
  Packet<T> a_[2][rows];
  Packet<T> b_[2][packets];
  T sums_[rows][columns] = {};
};

template <class Shape>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_on_cores(const __grid_constant__ PipelineArguments arguments) {
  run_register_pipeline<Shape, ThreadTile<Shape>>(arguments);
}

template <class Shape>
constexpr auto candidate = pipeline_candidate<Shape, multiply_on_cores<Shape>>;

template <class T>
LaunchShape launch_by_shape(Queue queue, const Product& product) {
  return launch_fastest(queue, product,
                        {candidate<CoreShape<T, 256, 128>>(product, 1.0),
                         candidate<CoreShape<T, 128, 64>>(product, 1.15),
                         candidate<CoreShape<T, 64, 32>>(product, 1.63)});
}

}  // namespace

LaunchShape launch_hopper_cores(Queue queue, const Product& product) {
  // Unsigned arithmetic wraps, and gives the same bits.
  return product.dtype == Dtype::i32 ? launch_by_shape<std::uint32_t>(queue, product)
                                     : launch_by_shape<float>(queue, product);
}

}  // namespace gridrun::matmul
