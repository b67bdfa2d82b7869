#pragma once

#include "array/source.hpp"
#include "formats/npy_header.hpp"

namespace gridrun {

// `stored`, whose elements are of the header's type, as `dtype`, rounded once. Reads all of it
// first if that is an integer dtype, and throws BadInput for the first value that does not fit.
SharedSource cast_npy_source(SharedSource stored, const Path& path, const NpyHeader& header,
                             Dtype dtype);

}  // namespace gridrun
