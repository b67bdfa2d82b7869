// Loops over all 32 lanes for the common instructions. They give the bits of the definitions.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "ptx/arithmetic/arithmetic.hpp"

namespace gridrun::ptx::arithmetic {

// Applies the form's definition to each active lane.
void run_lane_by_lane(const Form& form, const Operands& operands);

// By name, as all_names() spells it.
using LoopTable = std::map<std::string, WarpFunction, std::less<>>;

// `pattern` must have its groups in the order of the definition's.
void add_loop(LoopTable& table, const std::string& pattern, WarpFunction loop);
void add_integer_loops(LoopTable& table);
void add_float_loops(LoopTable& table);
void add_approximation_loops(LoopTable& table);

}  // namespace gridrun::ptx::arithmetic
