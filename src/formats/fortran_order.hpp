// Reads a column-major file in C order.
#pragma once

#include "base/shape.hpp"
#include "formats/file_bytes.hpp"

namespace gridrun {

// The elements of a file whose first axis varies fastest, in C order. They are transposed in
// bands of up to `band_bytes`, of which a few are in memory at a time.
SharedSource fortran_order_source(const PackedElements& file, Shape shape,
                                  std::uint64_t band_bytes = 32 << 20);

}  // namespace gridrun
