// PTX's register-to-register instructions, for the 32 lanes of a warp, with an H100's bits.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/arithmetic/form.hpp"

namespace gridrun::ptx::arithmetic {

inline constexpr int lane_count = 32;
using LaneMask = std::uint32_t;  // bit i is lane i

// What an operand points to depends on its type's width: a LaneMask for a predicate,
// std::uint64_t[32] for 64 bits, and std::uint32_t[32] for all others. Bits above a source's width
// are ignored; a narrow result is extended to 32 bits, with its sign if its type is signed.
// A result may be one of the sources. Lanes that are not active keep their values.
struct Operands {
  std::array<void*, 2> results;
  std::array<const void*, 5> sources;
  LaneMask active;
  LaneMask* carry;  // the condition code; used only by a form that reads or writes it
};

using WarpFunction = void (*)(const Form&, const Operands&);

struct Operation {
  WarpFunction function;
  Form form;  // has the operands' types

  void run(const Operands& operands) const { function(form, operands); }
};

// The message names the instruction, and the modifier that is unknown, missing or out of place.
class UnsupportedForm : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whether an opcode, such as "fma", is one of those here.
bool is_arithmetic(std::string_view opcode);

// Looks up an instruction as it is written, such as "fma.rn.ftz.f32". Throws UnsupportedForm.
// Only video instructions have `selectors`: what decorates each operand, as in {"h1", "-b0", ""}.
Operation find_operation(std::string_view name, std::span<const std::string_view> selectors = {});

// Every instruction that find_operation knows, in one spelling each.
std::vector<std::string> all_names();

// What `atom` and `red` store: `b` is the operand, and `c` the second one of `cas`.
using AtomicFunction = std::function<Bits(Bits old, Bits b, Bits c)>;

// `name` is the operation and type alone, as in "add.noftz.f16x2". An f32 sum depends on whether
// the address is in shared memory. Also serves `redux`. Throws UnsupportedForm.
AtomicFunction find_atomic(std::string_view name, bool in_shared_memory);
std::vector<std::string> all_atomic_names();

}  // namespace gridrun::ptx::arithmetic
