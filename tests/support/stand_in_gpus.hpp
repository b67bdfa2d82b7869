#pragma once

namespace gridrun::test {

// A worker on a machine with three GPUs, each of which is really the CPU. The one whose number is
// in BROKEN_GPU does not open; with GRIDRUN_STEP_TIMEOUT set, it never answers. With TIMED_GPU set,
// each is a TimedGpu.
[[noreturn]] void run_stand_in_worker(const char* parent, const char* device);

}  // namespace gridrun::test
