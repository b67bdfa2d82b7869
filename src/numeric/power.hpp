// `**` for floats.
#pragma once

namespace gridrun {

// base ** exponent from basic IEEE operations, so that it has the same bits on every machine,
// which the C library's pow does not promise. It works to about 100 bits and rounds once.
double portable_power(double base, double exponent);

}  // namespace gridrun
