// Makes the instruction for each opcode. The files beside this one hold a family each.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "ptx/decode/decoder.hpp"

namespace gridrun::ptx {

using Made = std::unique_ptr<Instruction>;

// Throws PtxError or arithmetic::UnsupportedForm.
Made make_instruction(Decoder& decoder);

// Those that the decoder adds by itself.
Made make_unary(std::string_view name, Slot result, Slot source);
Made make_frame_address(Slot result, bool of_locals, std::uint64_t offset);
Made make_jump(Label label);
Made make_return();
Made make_refusal(Unsupported unsupported);
bool is_built_in(std::string_view name);
Made make_built_in(std::string_view name, const Function& function, Kernel& kernel);
std::optional<Slot> read_special_register(Decoder& decoder, std::string_view name,
                                          syntax::Type type);

Made make_arithmetic(Decoder& decoder);
Made make_move(Decoder& decoder);
Made make_address_conversion(Decoder& decoder);
Made make_space_test(Decoder& decoder);
Made make_nothing(Decoder& decoder);

Made make_load(Decoder& decoder);
Made make_store(Decoder& decoder);
Made make_atomic(Decoder& decoder);
Made make_fence(Decoder& decoder);

Made make_branch(Decoder& decoder);
Made make_indexed_branch(Decoder& decoder);
Made make_call(Decoder& decoder);
Made make_ending(Decoder& decoder);
Made make_sleep(Decoder& decoder);
Made make_stack_change(Decoder& decoder);

Made make_shuffle(Decoder& decoder);
Made make_vote(Decoder& decoder);
Made make_match(Decoder& decoder);
Made make_reduction(Decoder& decoder);
Made make_election(Decoder& decoder);
Made make_active_mask(Decoder& decoder);
Made make_warp_barrier(Decoder& decoder);

Made make_barrier(Decoder& decoder);
Made make_phase_barrier(Decoder& decoder);
Made make_async_copy(Decoder& decoder);
Made make_matrix(Decoder& decoder);

}  // namespace gridrun::ptx
