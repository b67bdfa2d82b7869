// Reads an own kernel's `launch`, whose grid may also use `block` and `sm_count`.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

// Sets `shape`; `output` is as for read_launch. If the grid depends on `sm_count`,
// this returns how.
std::function<Dim3(int sm_count)> read_kernel_launch(CaseReader& reader, const Node& launch,
                                                     const Shape* output,
                                                     std::optional<LaunchShape>& shape);

}  // namespace gridrun
