#include "device/cpu/host_test_memory.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <mutex>

#include "base/parallel.hpp"
#include "base/stopwatch.hpp"

namespace gridrun {
namespace {

// Calls `visit(first, end)` for stretches of `count` words on all cores, and gives the time taken.
template <class Visit>
double time_over_words(std::uint64_t count, const Visit& visit) {
  constexpr std::uint64_t task_words = 1 << 17;
  const Stopwatch elapsed;
  parallel_for(ceil_div(count, task_words), [&](std::uint64_t task, unsigned) {
    visit(task * task_words, std::min(count, (task + 1) * task_words));
  });
  return elapsed.seconds() * 1e3;
}

}  // namespace

Bytes HostTestMemory::allocate(MemoryPlace place, std::uint64_t bytes) {
  return place == MemoryPlace::peer ? Bytes() : blocks_.emplace_back(bytes).bytes().first(bytes);
}

double HostTestMemory::write(MemoryPlace /*place*/, Bytes block, WordPattern pattern) {
  const std::span<std::uint64_t> words = elements_of<std::uint64_t>(block);
  return time_over_words(words.size(), [&](std::uint64_t first, std::uint64_t end) {
    // Past the caches, from which a GPU would read more slowly than its link allows.
    for (std::uint64_t i = first; i < end; ++i) {
      _mm_stream_si64(reinterpret_cast<long long*>(&words[i]),
                      static_cast<long long>(pattern.word(i)));
    }
    _mm_sfence();
  });
}

PatternCheck HostTestMemory::check(MemoryPlace /*place*/, ConstBytes block, WordPattern pattern) {
  const std::span<const std::uint64_t> words = elements_of<std::uint64_t>(block);
  PatternCheck found;
  std::mutex mutex;
  found.milliseconds = time_over_words(words.size(), [&](std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t i = first; i < end; ++i) {
      const std::uint64_t bits = words[i] ^ pattern.word(i);
      if (bits == 0) continue;
      const std::scoped_lock lock(mutex);
      ++found.wrong.count;
      found.wrong.first = std::min<std::uint64_t>(found.wrong.first, i);
      found.wrong.bits |= bits;
    }
  });
  return found;
}

double HostTestMemory::copy(Bytes to, ConstBytes from) {
  const Stopwatch elapsed;
  copy_bytes(from, to.data());
  return elapsed.seconds() * 1e3;
}

}  // namespace gridrun
