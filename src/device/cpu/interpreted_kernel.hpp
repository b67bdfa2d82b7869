// A user's kernel on the CPU: its PTX is interpreted, with every access checked.
#pragma once

#include "case/device.hpp"

namespace gridrun {

// Compiles it if need be. Throws BadInput if it holds something that the interpreter lacks.
std::unique_ptr<LoadedProgram> load_interpreted(const Program& program,
                                                std::span<const Buffer> buffers);

}  // namespace gridrun
