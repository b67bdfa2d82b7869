// The table of built-in operations. Each has a file of its own, which gives its row.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "case/program.hpp"
#include "case/reference.hpp"

namespace gridrun {

// What one case asks of an operation.
struct OpSizes {
  Dtype dtype = Dtype::f32;
  Shape sizes;                        // the job's `shape`, in the order of BuiltinOp::size_names
  std::uint64_t value_bits = 0;       // the op's param, as one element
  std::optional<LaunchShape> launch;  // nothing: the tuned kernel
  std::optional<Dtype> output_dtype;  // nothing: the first of BuiltinOp::outputs_for()
  // For an op that sums over k.
  std::optional<std::uint64_t> split_k = 1;  // nothing: `auto`
  bool in_tensor_order = false;  // whether a user's kernel is one chain of tensor-core instructions
};

struct BuiltinOp {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Dtype> dtypes;
  // What its outputs may be for a dtype, the usual one first. Null if they are stored as the
  // inputs.
  std::vector<Dtype> (*output_dtypes)(Dtype) = nullptr;
  bool sums_over_k = false;  // and so takes the param `split_k`, and `order` for a user's kernel
  std::string_view param;    // that it requires, if any
  // The sizes that make up its `shape`. With none, `shape` is that of every buffer.
  std::vector<std::string_view> size_names;
  // Of the inputs, then the outputs. Throws BadInput for sizes that the op cannot take.
  std::vector<Shape> (*buffer_shapes)(const Shape& sizes) = nullptr;
  // For each input, which of the sizes each axis has. Sizes that the job omits are read this way.
  std::vector<std::vector<std::size_t>> input_axes;
  // The caller fills in its name and launch shape.
  Program (*program)(const OpSizes&) = nullptr;
  SharedReference (*reference)(const OpSizes&) = nullptr;
  // For a user's kernel, if the op has a rule that allows for any order of work. Without one, the
  // values of `reference` are held to a tolerance.
  SharedReference (*reference_for_any_kernel)(const OpSizes&) = nullptr;

  [[nodiscard]] std::vector<Dtype> outputs_for(Dtype dtype) const {
    return output_dtypes ? output_dtypes(dtype) : std::vector{stored_as(dtype)};
  }
};

const std::vector<BuiltinOp>& builtin_ops();

BuiltinOp add_op();
BuiltinOp add_scalar_op();
BuiltinOp square_op();
BuiltinOp matmul_op();
BuiltinOp subset_sums_op();

}  // namespace gridrun
