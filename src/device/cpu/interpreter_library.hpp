// Finds and loads the stand-in CUDA runtime, which holds the PTX interpreter.
#pragma once

#include "compile/kernel_cache.hpp"
#include "device/cpu/runtime/interpreter.hpp"

namespace gridrun {

// Beside the program in a build, and in lib/gridrun once it is installed.
Path runtime_folder();
// Throws MachineFailure if the library is missing.
runtime::Interpreter& the_interpreter();

// Throws BadInput if a build for the CPU failed only for want of CUDA calls, and names them.
void require_known_calls(const CompiledKernel& built);

}  // namespace gridrun
