// References that a job spells out under `expect`. `output` is the buffer that each is about.
#pragma once

#include "array/formula.hpp"
#include "case/reference.hpp"

namespace gridrun {

SharedReference formula_reference(Formula formula, std::size_t output);
SharedReference file_reference(SharedSource values, std::size_t output);

}  // namespace gridrun
