// Turns a CUDA error into a failure of the case, or of the machine.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "base/error.hpp"

namespace gridrun {

inline Reason reason_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation: return Reason::memory;
    case cudaErrorInvalidValue:
    case cudaErrorInvalidConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorNoKernelImageForDevice: return Reason::launch;
    default: return Reason::fault;
  }
}

// `doing` completes the sentence "... while <doing>".
inline void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next case would inherit this error
  throw CaseFailure(reason_for(status), std::string(cudaGetErrorString(status)) + " (" +
                                            cudaGetErrorName(status) + ") while " + doing);
}

}  // namespace gridrun
