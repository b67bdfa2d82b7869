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
    case cudaErrorLaunchOutOfResources: return Reason::launch;
    default: return Reason::fault;
  }
}

// For the errors that say nothing about the case: how to mend the installation.
inline const char* remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion:
      return "the driver is older than the CUDA toolkit that built this code; update the driver, "
             "or build with an older toolkit";
    case cudaErrorNoKernelImageForDevice:
      return "the code was not built for this GPU's architecture";
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return "the driver's library and its kernel module are of different versions";
    default: return nullptr;
  }
}

// `doing` completes the sentence "... while <doing>".
inline void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next case would inherit this error
  const std::string problem = std::string(cudaGetErrorString(status)) + " (" +
                              cudaGetErrorName(status) + ") while " + doing;
  if (const char* const remedy = remedy_for(status)) throw MachineFailure(problem + ": " + remedy);
  throw CaseFailure(reason_for(status), problem);
}

}  // namespace gridrun
