#include "kernels/launch.cuh"
#include "kernels/matmul/repack.hpp"
#include "kernels/packet.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned block_threads = 256;
using Words = Packet<std::uint32_t>;

// The copy of one operand. It has no packets if the operand can stay where it is.
struct Copy {
  const void* source = nullptr;
  Words* target = nullptr;
  std::uint64_t source_bytes = 0;
  std::uint64_t source_row_bytes = 0;
  std::uint64_t row_packets = 0;
  std::uint64_t packets = 0;
};

// The 16 bytes that start `offset` bytes into the 32 of `low` and `high`.
__device__ Words shifted(const Words& low, const Words& high, unsigned offset) {
  std::uint32_t words[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
#pragma unroll
  for (unsigned i = 0; i < 6; ++i) words[i] = (offset & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
  for (unsigned i = 0; i < 5; ++i) words[i] = (offset & 4) != 0 ? words[i + 1] : words[i];
  Words result;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) result[i] = __funnelshift_r(words[i], words[i + 1], offset * 8);
  return result;
}

// A thread builds one packet of the target from the two aligned packets that hold its bytes.
__global__ void __launch_bounds__(block_threads) copy_rows(Copy a, Copy b) {
  admit_next_kernel();
  const std::uint64_t a_blocks = ceil_div(a.packets, block_threads);
  const Copy copy = blockIdx.x < a_blocks ? a : b;
  const std::uint64_t block = blockIdx.x < a_blocks ? blockIdx.x : blockIdx.x - a_blocks;
  const std::uint64_t index = block * block_threads + threadIdx.x;
  if (index >= copy.packets) return;
  const std::uint64_t first =
      index / copy.row_packets * copy.source_row_bytes + index % copy.row_packets * packet_bytes;
  const std::uint64_t low = first / packet_bytes;
  if ((low + 2) * packet_bytes <= copy.source_bytes) {
    const auto* source = static_cast<const Words*>(copy.source);
    const Words pair[] = {source[low], source[low + 1]};
    copy.target[index] = shifted(pair[0], pair[1], first % packet_bytes);
    return;
  }
  // At the end of the source, those two packets would reach past it.
  auto* target = reinterpret_cast<std::uint8_t*>(copy.target + index);
#pragma unroll 1
  for (unsigned i = 0; i < packet_bytes && first + i < copy.source_bytes; ++i) {
    target[i] = static_cast<const std::uint8_t*>(copy.source)[first + i];
  }
}

Copy plan_copy(const Operand& operand, Dtype dtype) {
  const std::uint64_t row_bytes = operand.columns * size_of(dtype);
  if (row_bytes % packet_bytes == 0) return {};
  const std::uint64_t row_packets = aligned_row_bytes(operand, dtype) / packet_bytes;
  return {operand.data, nullptr,     operand.rows * row_bytes,
          row_bytes,    row_packets, operand.rows * row_packets};
}

// Whole blocks, so that the second copy starts on a cache line too.
std::uint64_t reserved_packets(const Copy& copy) {
  return ceil_div(copy.packets, block_threads) * block_threads;
}

Operand after_copy(const Operand& operand, const Copy& copy, Dtype dtype) {
  if (copy.packets == 0) return operand;
  return {copy.target, operand.rows, operand.columns,
          copy.row_packets * packet_bytes / size_of(dtype)};
}

}  // namespace

std::uint64_t aligned_row_bytes(const Operand& operand, Dtype dtype) {
  const std::uint64_t row_bytes = operand.columns * size_of(dtype);
  // Rows that start on a cache line load faster; only long ones can spare the padding.
  constexpr std::uint64_t line_bytes = 128;
  const bool to_lines = row_bytes % packet_bytes != 0 && row_bytes >= 8 * line_bytes;
  const std::uint64_t alignment = to_lines ? line_bytes : packet_bytes;
  return ceil_div(row_bytes, alignment) * alignment;
}

std::uint64_t repacked_bytes(const Product& product) {
  return packet_bytes * (reserved_packets(plan_copy(product.a, product.dtype)) +
                         reserved_packets(plan_copy(product.b, product.dtype)));
}

Product align_rows(LaunchStream queue, const Product& product, void* workspace) {
  Copy a = plan_copy(product.a, product.dtype);
  Copy b = plan_copy(product.b, product.dtype);
  const std::uint64_t blocks = (reserved_packets(a) + reserved_packets(b)) / block_threads;
  if (blocks == 0) return product;
  a.target = static_cast<Words*>(workspace);
  b.target = a.target + reserved_packets(a);
  launch(queue, copy_rows, {{blocks}, {block_threads}}, a, b);
  Product aligned = product;
  aligned.a = after_copy(product.a, a, product.dtype);
  aligned.b = after_copy(product.b, b, product.dtype);
  return aligned;
}

}  // namespace gridrun::matmul
