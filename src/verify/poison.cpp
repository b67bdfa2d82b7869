#include "verify/poison.hpp"

#include <algorithm>

#include "numeric/simd.hpp"

namespace gridrun {

void PoisonCount::count(Dtype dtype, ConstBytes elements) {
  visit_dtype(dtype, [&]<class T>(T) {
    using Bits = BitsOf<T>;
    const T* const values = elements_of<T>(elements).data();
    const std::size_t length = elements.size() / sizeof(T);
    const auto first_bits = static_cast<Bits>(poison_bits(dtype, Poison::first));
    const auto second_bits = static_cast<Bits>(poison_bits(dtype, Poison::second));
    merge(vectorised([=] {
      std::uint32_t firsts = 0;  // a chunk is far shorter than 2^32
      std::uint32_t seconds = 0;
#pragma omp simd reduction(+ : firsts, seconds)
      for (std::size_t i = 0; i < length; ++i) {
        firsts += bits_of(values[i]) == first_bits ? 1 : 0;
        seconds += bits_of(values[i]) == second_bits ? 1 : 0;
      }
      return PoisonCount{firsts, seconds};
    }));
  });
}

void PoisonCount::merge(const PoisonCount& other) {
  first += other.first;
  second += other.second;
}

std::uint64_t count_unwritten(const PoisonCount& over_first, const PoisonCount& over_second) {
  const std::uint64_t lost = over_first.first - std::min(over_first.first, over_second.first);
  const std::uint64_t gained = over_second.second - std::min(over_second.second, over_first.second);
  return std::min(lost, gained);
}

}  // namespace gridrun
