// Declarations of variables, which a module, a parameter list and a body all have.
#pragma once

#include <vector>

#include "ptx/syntax/tokens.hpp"

namespace gridrun::ptx::syntax {

[[nodiscard]] bool at_declaration(const Tokens& tokens);
// Up to and with the ';'.
std::vector<Variable> take_declaration(Tokens& tokens);
// With the parentheses.
std::vector<Variable> take_parameters(Tokens& tokens);

}  // namespace gridrun::ptx::syntax
