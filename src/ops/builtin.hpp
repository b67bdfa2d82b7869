#pragma once

#include <string_view>

#include "ops/operation.hpp"

namespace gridrun {

struct Problem {
  Dtype dtype = Dtype::f32;
  Shape sizes;                   // the job's `shape`, in the order of BuiltinOp::size_names
  std::uint64_t value_bits = 0;  // the op's param, as one element
};

// A row of the table of operations.
struct BuiltinOp {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Dtype> dtypes;
  std::string_view param;  // that it requires, if any
  // The sizes that make up its `shape`. With none, `shape` is that of every buffer.
  std::vector<std::string_view> size_names;
  // Of the inputs, then the outputs. Throws BadInput for sizes that the op cannot take.
  std::vector<Shape> (*buffer_shapes)(const Shape& sizes) = nullptr;
  // For each input, which of the sizes each axis has. Sizes that the job omits are read this way.
  std::vector<std::vector<std::size_t>> input_axes;
  std::shared_ptr<Operation> (*bind)(const Problem&) = nullptr;
};

const std::vector<BuiltinOp>& builtin_ops();

BuiltinOp add_op();
BuiltinOp add_scalar_op();
BuiltinOp square_op();
BuiltinOp matmul_op();
BuiltinOp subset_sums_op();

}  // namespace gridrun
