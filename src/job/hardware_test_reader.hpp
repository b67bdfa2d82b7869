// Reads a job whose `op` tests the hardware itself, and so has no arrays.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

struct HardwareOp {
  std::string_view name;
  std::string_view summary;
  std::string_view param;
};

constexpr HardwareOp memory_test_op{"memory_test", "patterns over most of the free memory",
                                    "fraction"};
constexpr HardwareOp copy_op{"copy", "verified copies: to_device, to_host, within or peer", "path"};
constexpr std::array hardware_ops = {memory_test_op, copy_op};

// Null for any other `op`.
const HardwareOp* find_hardware_op(const Node* op);
void read_hardware_test(CaseReader& reader, const HardwareOp& op);

}  // namespace gridrun
