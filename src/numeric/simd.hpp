// Runs a loop with the widest vector instructions that this processor has.
#pragma once

#include <cstdint>

namespace gridrun {

enum class SimdLevel : std::uint8_t { portable, avx2, avx512 };

// The widest that this processor has. Tests lower it, to show that each gives the same bits.
inline SimdLevel& simd_level() {
  static SimdLevel level = [] {
#ifdef __x86_64__
    // A virtual machine may hide any one of the features that a level is compiled with.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
      return SimdLevel::portable;
    }
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      return SimdLevel::avx512;
    }
    return SimdLevel::avx2;
#else
    return SimdLevel::portable;
#endif
  }();
  return level;
}

#ifdef __x86_64__
#define GRIDRUN_AVX2 gnu::target("avx2,fma,bmi2")
#define GRIDRUN_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2")

template <class Work>
[[GRIDRUN_AVX2, gnu::flatten]] auto run_with_avx2(const Work& work) {
  return work();
}

template <class Work>
[[GRIDRUN_AVX512, gnu::flatten]] auto run_with_avx512(const Work& work) {
  return work();
}
#endif

// Runs a copy of `work`, and of all that it inlines, that was compiled for this processor.
template <class Work>
auto vectorised(const Work& work) {
#ifdef __x86_64__
  if (simd_level() == SimdLevel::avx512) return run_with_avx512(work);
  if (simd_level() == SimdLevel::avx2) return run_with_avx2(work);
#endif
  return work();
}

}  // namespace gridrun
