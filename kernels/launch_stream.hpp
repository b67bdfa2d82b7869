// The stream that a launcher is given, in a form that code without CUDA can hold.
#pragma once

struct CUstream_st;

namespace gridrun {

// Where a launcher puts its kernels.
struct LaunchStream {
  CUstream_st* stream = nullptr;
  // Load the kernels but start none. CUDA loads a kernel on first use, which would otherwise
  // fall inside a timed launch.
  bool load_only = false;
};

}  // namespace gridrun
