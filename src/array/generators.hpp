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

Philox seeded_bits(std::uint64_t seed, std::string_view input_name);

}  // namespace gridrun
