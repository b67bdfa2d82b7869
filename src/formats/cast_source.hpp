// What `cast: true` does to a file's elements.
#pragma once

#include "array/source.hpp"
#include "formats/stored_array.hpp"

namespace gridrun {

// The elements of `array`, which `stored` gives, as `dtype`, rounded once. Reads all of them first
// if that is an integer dtype, and throws BadInput for the first value that does not fit.
SharedSource cast_source(SharedSource stored, const StoredArray& array, Dtype dtype);

}  // namespace gridrun
