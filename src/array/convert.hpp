// A source that rounds another's elements to a float dtype.
#pragma once

#include "array/source.hpp"

namespace gridrun {

// The elements of `source`, rounded once from `from` to `to`. Unless the two are the same, `to`
// is a float dtype and `from` fits in f64.
SharedSource converted(SharedSource source, Dtype from, Dtype to);

}  // namespace gridrun
