#include "verify/guard.hpp"

#include <map>
#include <mutex>

#include "array/generators.hpp"
#include "array/host_array.hpp"

namespace gridrun {
namespace {

// Each zone is a different window on one array.
constexpr std::size_t guard_windows = 1024;

SharedArray make_guard_values(Dtype dtype, GuardValues values) {
  // From 2, since squaring 0 or 1 changes nothing. A bool's guards are bytes that no bool holds.
  const Dtype drawn = dtype == Dtype::boolean ? Dtype::u8 : dtype;
  const auto array = materialise(*uniform_source(drawn, seeded_bits(0, "(guard)"), Number(2),
                                                 Number(info_of(dtype).guard_limit)),
                                 drawn, {(guard_bytes / size_of(dtype)) + guard_windows});
  if (values == GuardValues::finite || is_integer(dtype)) return array;
  // The values stay as payloads, as far as the dtype has room for them.
  const std::uint64_t nan = element_bits(dtype, Number(std::nan("")));
  visit_dtype(dtype, [&]<class T>(T) {
    for (BitsOf<T>& bits : elements_of<BitsOf<T>>(array->bytes())) bits |= nan;
  });
  return array;
}

}  // namespace

ConstBytes guard_pattern(Dtype dtype, GuardValues values, std::size_t zone) {
  static std::map<std::pair<Dtype, GuardValues>, SharedArray> patterns;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  SharedArray& pattern = patterns[{dtype, values}];
  if (!pattern) pattern = make_guard_values(dtype, values);
  return pattern->bytes().subspan(zone % guard_windows * size_of(dtype), guard_bytes);
}

}  // namespace gridrun
