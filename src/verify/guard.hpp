// What the zones around a buffer hold, so that a stray access shows.
#pragma once

#include <cstdint>

#include "numeric/element.hpp"

namespace gridrun {

// On each side of every buffer.
constexpr std::size_t guard_bytes = 64 << 10;

// What guard zone number `zone` holds: small, finite, varied values, so that adding to one or
// scaling it changes it. Zones differ, so that copying one over another shows too.
ConstBytes guard_pattern(Dtype dtype, std::size_t zone);

}  // namespace gridrun
