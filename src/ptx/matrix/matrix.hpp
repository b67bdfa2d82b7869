// The warp-wide matrix instructions, with an H100's bits and layouts. Nothing here touches memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridrun::ptx::matrix {

// mma, wmma.mma and movmatrix. Every lane takes part. Each register is std::uint32_t[32], or
// std::uint64_t[32] if `wide`. Both lists follow the text, with the braces left out.
struct Operation {
  int result_count;
  int source_count;
  bool wide;
  std::function<void(std::span<void* const> results, std::span<const void* const> sources)> run;
};

// Takes the instruction as it is written. Throws arithmetic::UnsupportedForm.
Operation find_operation(std::string_view name);
std::vector<std::string> all_names();

// Some bytes of one lane's register, and where they lie in memory.
struct Piece {
  std::uint8_t lane;
  std::uint8_t register_index;
  std::uint8_t byte_in_register;
  std::uint8_t size;
  std::uint8_t row;
  std::uint16_t byte_in_row;
};

// ldmatrix and stmatrix: row r is at the address that lane r gives.
// wmma.load and wmma.store: row r is r strides after the address, which is the same in all lanes.
struct Transfer {
  int register_count;
  bool wide;
  int element_bits;    // wmma's stride counts elements
  int default_stride;  // for a wmma instruction that gives none
  int row_alignment;   // in bytes
  std::vector<Piece> pieces;
};

// Takes the instruction as it is written, and skips its state space. Throws UnsupportedForm.
Transfer find_transfer(std::string_view name);
std::vector<std::string> all_transfer_names();

}  // namespace gridrun::ptx::matrix
