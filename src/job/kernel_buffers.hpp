// Reads the inputs and outputs of a job with its own kernel.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

// What a job with its own kernel says about its buffers, beyond what the Case holds.
struct KernelBuffers {
  std::vector<const Node*> places;  // where each is named
  std::vector<bool> reinterpret;
  std::vector<std::size_t> outputs;  // in the order written
};

// Sets the case's dtype and adds its buffers. With a `reference` op, a shape in that op's own form
// gives the buffers their shapes. Throws after the first mistake that others would follow from.
KernelBuffers read_kernel_buffers(CaseReader& reader, const BuiltinOp* reference);

}  // namespace gridrun
