#include "kernels/arithmetic.hpp"
#include "kernels/launch.cuh"
#include "kernels/packet.cuh"
#include "kernels/subset_sums.hpp"

namespace gridrun {
namespace {

// From the top, a subset's bits name its block, its round, its thread and its place in a packet.
constexpr int round_bits = 2;
constexpr int thread_bits = 8;
constexpr unsigned block_threads = 1U << thread_bits;
template <class T>
constexpr int packet_bits = sizeof(T) == 4 ? 2 : 1;
template <class T>
constexpr int block_bits = round_bits + thread_bits + packet_bits<T>;

// Items are added from the highest bit down, so subsets that share their high bits share the
// start of their sum. Grid row 0 totals the weights, and row 1 the profits.
template <class T>
__global__ void __launch_bounds__(block_threads) total_subsets(SubsetSumsArguments arguments) {
  using Sum = arithmetic::Wide<T>;
  const bool weights = blockIdx.y == 0;
  const auto* items = static_cast<const T*>(weights ? arguments.weights : arguments.profits);
  auto* totals = static_cast<T*>(weights ? arguments.total_weight : arguments.total_profit);

  // Lane b holds the item of bit b.
  const unsigned lane = threadIdx.x % 32;
  const Sum held = lane < arguments.items ? items[arguments.items - 1 - lane] : T{};
  // A sum that starts at +0 is never -0, so adding +0 for an absent item changes nothing.
  const auto add_items = [&](Sum sum, unsigned subset, int high_bit, int low_bit) {
#pragma unroll
    for (int bit = high_bit - 1; bit >= low_bit; --bit) {
      const Sum item = __shfl_sync(~0U, held, bit);
      sum += (subset >> bit & 1U) != 0 ? item : Sum{};
    }
    return sum;
  };

  const unsigned block_first = blockIdx.x << block_bits<T>;
  const Sum block_sum = add_items(Sum{}, block_first, 32, block_bits<T>);
  const std::uint64_t count = std::uint64_t{1} << arguments.items;
  Packet<T> packets[1 << round_bits];
  const auto offset_of = [](unsigned round) {
    return (round << thread_bits | threadIdx.x % block_threads) << packet_bits<T>;
  };
#pragma unroll
  for (unsigned round = 0; round < 1U << round_bits; ++round) {
    const Sum packet_sum = add_items(block_sum, offset_of(round), block_bits<T>, packet_bits<T>);
#pragma unroll
    for (unsigned i = 0; i < Packet<T>::size; ++i) {
      packets[round][i] = arithmetic::narrow<T>(add_items(packet_sum, i, packet_bits<T>, 0));
    }
  }
#pragma unroll
  for (unsigned round = 0; round < 1U << round_bits; ++round) {
    const std::uint64_t first = block_first + offset_of(round);
    if (first + Packet<T>::size <= count) {
      *reinterpret_cast<Packet<T>*>(totals + first) = packets[round];
    } else if (first == 0) {  // fewer subsets than a packet holds: one or two
      totals[0] = packets[round][0];
      if (count > 1) totals[1] = packets[round][1];
    }
  }
}

template <class T>
LaunchShape launch_as(LaunchStream queue, const SubsetSumsArguments& arguments) {
  const std::uint64_t blocks = ceil_div(std::uint64_t{1} << arguments.items, 1U << block_bits<T>);
  return launch(queue, total_subsets<T>, {{blocks, 2}, {block_threads}}, arguments);
}

}  // namespace

LaunchShape launch_tuned(LaunchStream queue, const SubsetSumsArguments& arguments) {
  switch (arguments.dtype) {
    case Dtype::f32: return launch_as<float>(queue, arguments);
    case Dtype::f64: return launch_as<double>(queue, arguments);
    case Dtype::i32: return launch_as<std::int32_t>(queue, arguments);
    case Dtype::i64: return launch_as<std::int64_t>(queue, arguments);
    default: throw CaseFailure(Reason::launch, "subset_sums has no kernel for this dtype");
  }
}

}  // namespace gridrun
