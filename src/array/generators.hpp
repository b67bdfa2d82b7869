// Constant and seeded arrays, whose bits are the same on every machine.
#pragma once

#include <string_view>

#include "array/source.hpp"
#include "numeric/philox.hpp"

namespace gridrun {

// Each throws BadInput for numbers that do not suit `dtype`.

SharedSource constant_source(Dtype dtype, const Number& value);
// `low` is included and `high` is not.
SharedSource uniform_source(Dtype dtype, const Philox& bits, const Number& low, const Number& high);
SharedSource normal_source(Dtype dtype, const Philox& bits, double mean, double deviation);
// For an input that names no source: uniform from 0 to below 1, or 100 for integers, or 2 for bool.
SharedSource default_source(Dtype dtype, const Philox& bits);

Philox seeded_bits(std::uint64_t seed, std::string_view input_name);

}  // namespace gridrun
