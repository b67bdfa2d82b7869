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
  // f: float, h: bfloat16, e: e4m3, i: signed, u: unsigned, b: bool, v: void, s: stream,
  // x: only its size is known, o: anything else
  char kind = 'o';
  unsigned size = 0;  // of one element
  bool is_pointer = false;
  std::uint64_t symbol_bytes = 0;
};

// A function or variable that a library exports, and the index by which it knows it.
struct CppFunction {
  std::string name;
  int index = 0;
  std::optional<bool> is_kernel;  // nothing if that is not known
  std::vector<CppType> parameters;
};
struct CppSymbol {
  std::string name;
  int index = 0;
  CppType type;
};

// These words start the wrapper's tables in a compiled library. A function adds its index.
constexpr std::uint64_t symbols_marker = 0x6b'9e'c1'5d'a3'f0'47'01;
constexpr std::uint64_t function_marker = symbols_marker + 1;

std::vector<std::uint64_t> find_table(std::string_view library, std::uint64_t marker);
std::vector<CppType> decode_types(std::span<const std::uint64_t> codes);

// Of a scalar, or of what a pointer points to.
std::optional<Dtype> dtype_of(const CppType& type);

// What a job takes a function for. A reference may have float* or double* for a narrower float.
enum class Role : std::uint8_t { kernel, launcher, reference, setup };

// These throw BadInput where the job does not fit the code.
const CppFunction& choose_function(std::span<const CppFunction> functions, std::string_view name,
                                   Role role, std::span<const Argument> arguments,
                                   std::span<const Buffer> buffers);
void check_symbol(std::string_view symbol, const CppType& type, const Argument& argument,
                  const Buffer& buffer);

// Checked arguments in the form that cudaLaunchKernel takes.
class PackedArguments {
 public:
  PackedArguments(std::span<const CppType> parameters, std::span<const Argument> arguments,
                  std::span<std::byte* const> buffers, void* stream = nullptr);
  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::uint64_t> values_;
  std::vector<void*> pointers_;
};

}  // namespace gridrun
