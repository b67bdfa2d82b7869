// How a launch's threads lie over an array, and which launch shapes are legal.
#pragma once

#include <string>

#include "base/launch_shape.hpp"
#include "base/shape.hpp"

namespace gridrun {

// An array as a launch sees it: x is its last axis, y the one before, and z all the others.
Dim3 extent_of(const Shape& shape);

// The smallest grid with a thread for each element. A `flat` block counts them in one line.
Dim3 covering_grid(const Shape& output, const Dim3& block, bool flat);

// Each throws BadInput, naming the limit, for what no supported GPU can launch.
void require_legal_block(const Dim3& block);
void require_legal_grid(const Dim3& grid);
void require_legal_shared(std::uint64_t bytes);

// "[7, 3]", without trailing ones.
std::string format_dim3(const Dim3& size);
// "grid [7, 3] x block [16, 16]"
std::string format_launch(const LaunchShape& shape);

}  // namespace gridrun
