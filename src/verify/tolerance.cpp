#include "verify/tolerance.hpp"

namespace gridrun {

Tolerance default_tolerance(const HostArray& wanted) {
  const double rtol = info_of(wanted.dtype()).rtol;
  long double squares = 0;  // whose range holds the square of any f64
  std::uint64_t finite = 0;
  visit_dtype(wanted.dtype(), [&]<class T>(T) {
    for (const T element : elements_of<T>(wanted.bytes())) {
      const long double value = to_double(element);
      if (!std::isfinite(value)) continue;
      squares += value * value;
      ++finite;
    }
  });
  return {rtol, finite == 0 ? 0 : rtol * static_cast<double>(std::sqrt(squares / finite))};
}

}  // namespace gridrun
