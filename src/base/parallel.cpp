#include "base/parallel.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/host.hpp"
#include "base/stopwatch.hpp"

namespace gridrun {
namespace {

unsigned& configured_threads() {
  // OpenMP's own default follows the affinity mask and OMP_NUM_THREADS, but not a cgroup's quota.
  static unsigned threads = std::min<unsigned>(omp_get_max_threads(), cgroup_cores());
  return threads;
}

// Idle members of a team spin, which slows the few that work. But OpenMP starts and ends threads
// whenever a team's size changes, so there are only small teams and the whole one.
unsigned team_size(std::uint64_t tasks) {
  return tasks <= 4 ? std::min<unsigned>(tasks, configured_threads()) : configured_threads();
}

}  // namespace

void unbind_this_thread() {
  if (omp_get_num_places() == 0) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

unsigned thread_count() { return configured_threads(); }

void set_thread_count(unsigned threads) { configured_threads() = std::max(1U, threads); }

void parallel_for(std::uint64_t count,
                  const std::function<void(std::uint64_t index, unsigned thread)>& task) {
  if (count == 1) task(0, 0);
  if (count <= 1) return;
  std::atomic<std::uint64_t> later = 0;
  std::uint64_t failed_index = count;
  std::exception_ptr failure;
  // Each thread starts with its own number, so that a few small tasks stay on the same cores.
#pragma omp parallel num_threads(team_size(count))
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

void OrderedSection::pass(std::uint64_t index, const std::function<void()>& action) {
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

void OrderedSection::abandon() {
  next_ |= abandoned;
  next_.notify_all();
}

}  // namespace gridrun
