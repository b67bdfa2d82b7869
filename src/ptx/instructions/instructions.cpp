#include "ptx/instructions/instructions.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "ptx/arithmetic/arithmetic.hpp"

namespace gridrun::ptx {

Made make_instruction(Decoder& decoder) {
  static const std::unordered_map<std::string_view, Made (*)(Decoder&)> makers{
      {"mov", make_move},
      {"cvta", make_address_conversion},
      {"isspacep", make_space_test},
      {"ld", make_load},
      {"ldu", make_load},
      {"st", make_store},
      {"atom", make_atomic},
      {"red", make_atomic},
      {"membar", make_fence},
      {"fence", make_fence},
      {"bra", make_branch},
      {"brx", make_indexed_branch},
      {"call", make_call},
      {"ret", make_ending},
      {"exit", make_ending},
      {"trap", make_ending},
      {"brkpt", make_ending},
      {"nanosleep", make_sleep},
      {"alloca", make_stack_change},
      {"stacksave", make_stack_change},
      {"stackrestore", make_stack_change},
      {"shfl", make_shuffle},
      {"vote", make_vote},
      {"match", make_match},
      {"redux", make_reduction},
      {"elect", make_election},
      {"activemask", make_active_mask},
      {"bar", make_barrier},
      {"barrier", make_barrier},
      {"mbarrier", make_phase_barrier},
      {"cp", make_async_copy},
      {"mma", make_matrix},
      {"wmma", make_matrix},
      {"ldmatrix", make_matrix},
      {"stmatrix", make_matrix},
      {"movmatrix", make_matrix},
      // Hints, and controls of what overlaps, which change no value.
      {"prefetch", make_nothing},
      {"prefetchu", make_nothing},
      {"applypriority", make_nothing},
      {"discard", make_nothing},
      {"createpolicy", make_nothing},
      {"griddepcontrol", make_nothing},
      {"setmaxnreg", make_nothing},
      {"pmevent", make_nothing},
  };
  const std::string_view opcode = decoder.modifiers().opcode();
  if (const auto maker = makers.find(opcode); maker != makers.end()) return maker->second(decoder);
  if (arithmetic::is_arithmetic(opcode)) return make_arithmetic(decoder);
  throw PtxError(fmt::format("the instruction '{}' is not supported", decoder.name()));
}

}  // namespace gridrun::ptx
