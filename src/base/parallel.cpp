#include "base/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "base/host.hpp"
#include "base/stopwatch.hpp"

namespace gridrun {
namespace {

unsigned& configured_threads() {
  // OpenMP's own default follows the affinity mask and OMP_NUM_THREADS, but not a cgroup's quota.
  static unsigned threads = std::min<unsigned>(omp_get_max_threads(), cgroup_cores());
  return threads;
}

}  // namespace

unsigned thread_count() { return configured_threads(); }

void set_thread_count(unsigned threads) { configured_threads() = std::max(1U, threads); }

void parallel_for(std::uint64_t count,
                  const std::function<void(std::uint64_t index, unsigned thread)>& task) {
  if (count == 1) return task(0, 0);
  if (count == 0) return;
  std::atomic<std::uint64_t> later = 0;
  std::uint64_t failed_index = count;
  std::exception_ptr failure;
  // Each thread starts with its own number, so that a few small tasks stay on the same cores.
#pragma omp parallel num_threads(thread_count())
  for (std::uint64_t index = omp_get_thread_num(); index < count;
       index = omp_get_num_threads() + later++) {
    try {
      task(index, omp_get_thread_num());
    } catch (...) {
      later = count;
#pragma omp critical
      if (index < failed_index) {
        failed_index = index;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Turnstile::pass(std::uint64_t index, const std::function<void()>& action) {
  // The next in line stays awake for a while: waking it would take as long as hashing a chunk.
  const Stopwatch waited;
  for (std::uint64_t next = next_; next != index; next = next_) {
    if (next >= abandoned) return;
    next + 1 == index&& waited.seconds() < 0.02 ? std::this_thread::yield() : next_.wait(next);
  }
  action();
  ++next_;
  next_.notify_all();
}

void Turnstile::abandon() {
  next_ |= abandoned;
  next_.notify_all();
}

}  // namespace gridrun
