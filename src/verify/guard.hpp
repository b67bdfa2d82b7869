// What the zones around a buffer hold, so that a stray access shows.
#pragma once

#include "numeric/element.hpp"

namespace gridrun {

// On each side of every buffer.
constexpr std::size_t guard_bytes = 64 << 10;

enum class GuardValues : std::uint8_t {
  // Small and varied, so that adding to one or scaling it changes it.
  finite,
  // So that a stray read spoils a result even if it is multiplied by zero. Finite for integers.
  nan,
};

// What guard zone number `zone` holds. Zones differ, so that copying one over another shows too.
ConstBytes guard_pattern(Dtype dtype, GuardValues values, std::size_t zone);

}  // namespace gridrun
