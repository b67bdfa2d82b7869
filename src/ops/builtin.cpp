#include "ops/builtin.hpp"

namespace gridrun {

const std::vector<BuiltinOp>& builtin_ops() {
  static const std::vector<BuiltinOp> table = {
      add_op(), add_scalar_op(), square_op(), matmul_op(), subset_sums_op(),
  };
  return table;
}

}  // namespace gridrun
