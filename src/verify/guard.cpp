#include "verify/guard.hpp"

#include <map>
#include <mutex>

#include "array/generators.hpp"
#include "array/host_array.hpp"

namespace gridrun {

ConstBytes guard_pattern(Dtype dtype, std::size_t zone) {
  // Each zone is a different window on one array for its dtype.
  constexpr std::size_t windows = 1024;
  static std::map<Dtype, SharedArray> patterns;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  SharedArray& pattern = patterns[dtype];
  if (!pattern) {
    // From 2, since squaring 0 or 1 changes nothing. Wide integers get room to rarely coincide.
    const int end = info_of(dtype).guard_limit;
    if (dtype == Dtype::boolean) dtype = Dtype::u8;  // bytes that no bool holds
    pattern = materialise(*uniform_source(dtype, seeded_bits(0, "(guard)"), Number(2), Number(end)),
                          dtype, {(guard_bytes / size_of(dtype)) + windows});
  }
  return pattern->bytes().subspan(zone % windows * size_of(dtype), guard_bytes);
}

}  // namespace gridrun
