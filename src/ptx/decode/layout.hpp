// Orders a function's code so that lanes which part at a branch meet again.
#pragma once

#include "ptx/decode/kernel.hpp"

namespace gridrun::ptx {

// A warp runs its earliest instruction first. That joins its lanes as soon as a GPU would only if
// all code comes after whatever leads to it, and after any loop that it leaves. nvcc's does not.
// Also tells the kernel whether a loop polls.
void lay_out(Function& function, Kernel& kernel);

}  // namespace gridrun::ptx
