// The parameters of a user's function, and whether a job's `args` fit them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "case/buffer.hpp"
#include "case/program.hpp"

namespace gridrun {

// The type of a parameter or symbol in the user's code.
struct CppType {
  // f: float, h: bfloat16, i: signed, u: unsigned, b: bool, v: void, o: anything else
  char kind = 'o';
  unsigned size = 0;  // of one element
  bool is_pointer = false;
  std::uint64_t symbol_bytes = 0;
};

// Each of these words starts one of the wrapper's tables in a compiled library.
constexpr std::uint64_t kernel_marker = 0x6b'9e'c1'5d'a3'f0'47'01;
constexpr std::uint64_t function_marker = kernel_marker + 1;
constexpr std::uint64_t symbols_marker = kernel_marker + 2;

std::vector<std::uint64_t> find_table(std::string_view library, std::uint64_t marker);
std::vector<CppType> decode_types(std::span<const std::uint64_t> codes);

// These throw BadInput where the job does not fit the code.
void check_arguments(std::string_view function, std::span<const CppType> parameters,
                     std::span<const Argument> arguments, std::span<const Buffer> buffers);
void check_symbol(std::string_view symbol, const CppType& type, const Argument& argument,
                  const Buffer& buffer);

// Checked arguments in the form that cudaLaunchKernel takes.
class PackedArguments {
 public:
  PackedArguments(std::span<const CppType> parameters, std::span<const Argument> arguments,
                  std::span<std::byte* const> buffers);
  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::uint64_t> values_;
  std::vector<void*> pointers_;
};

}  // namespace gridrun
