// Loops over all the cores that this process may use.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace gridrun {

// The threads that parallel_for uses: by default, all the cores that this process may use.
unsigned thread_count();
void set_thread_count(unsigned threads);
// Under OMP_PROC_BIND, OpenMP ties each thread to one core, and a child process would inherit that
// core alone. This gives the calling thread all of them back.
void unbind_this_thread();

// Runs `task(index, thread)` for each index below `count`, starting them in rising order.
// `thread` is below thread_count(). If tasks throw, no more start, and the exception of the
// lowest index is rethrown.
void parallel_for(std::uint64_t count,
                  const std::function<void(std::uint64_t index, unsigned thread)>& task);

// Lets the tasks of a parallel_for pass one point in order, for a digest or a file.
class OrderedSection {
 public:
  // Waits until every earlier index has passed, then runs `action`.
  void pass(std::uint64_t index, const std::function<void()>& action);
  // For a task that fails before its turn: releases those that wait, skipping their actions.
  void abandon();

 private:
  static constexpr std::uint64_t abandoned = std::uint64_t{1} << 63;
  std::atomic<std::uint64_t> next_ = 0;
};

}  // namespace gridrun
