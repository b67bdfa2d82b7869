// The part of the stand-in runtime that describes the device: an H100 SXM. cudaDeviceProp changes
// from one CUDA version to the next, so nvcc is told to include this in the user's code.
#pragma once

#include <cuda_runtime_api.h>

// CUDA 13 gave this name another parameter.
#if CUDART_VERSION >= 12030 && CUDART_VERSION < 13000
#define cudaGraphAddNode(node, graph, after, count, wanted) \
  cudaGraphAddNode_v2(node, graph, after, nullptr, count, wanted)
#endif

// Device code has functions of the same names.
#ifndef __CUDA_ARCH__

static cudaDeviceProp gridrun_properties() {
  cudaDeviceProp p{};
  __builtin_strcpy(p.name, "gridrun's interpreter of an H100");
  p.major = 9;
  p.multiProcessorCount = 132;
  p.warpSize = 32;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = 1024;
  p.maxThreadsDim[2] = 64;
  p.maxGridSize[0] = 2147483647;
  p.maxGridSize[1] = p.maxGridSize[2] = 65535;
  p.maxThreadsPerMultiProcessor = 2048;
  p.maxBlocksPerMultiProcessor = 32;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.sharedMemPerBlock = 49152;
  p.sharedMemPerBlockOptin = 232448;
  p.sharedMemPerMultiprocessor = 233472;
  p.reservedSharedMemPerBlock = 1024;
  p.totalGlobalMem = 80ULL << 30;
  p.totalConstMem = 65536;
  p.memPitch = 2147483647;
  p.textureAlignment = 512;
  p.texturePitchAlignment = 32;
  p.memoryBusWidth = 5120;
  p.l2CacheSize = 50 << 20;
  p.persistingL2CacheMaxSize = 30 << 20;
  p.accessPolicyMaxWindowSize = (128 << 20) - 4096;
  p.asyncEngineCount = 3;
  p.canMapHostMemory = p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = 1;
  p.unifiedAddressing = p.managedMemory = p.concurrentManagedAccess = p.memoryPoolsSupported = 1;
  p.concurrentKernels = p.cooperativeLaunch = p.streamPrioritiesSupported = 1;
  p.globalL1CacheSupported = p.localL1CacheSupported = p.computePreemptionSupported = 1;
#if CUDART_VERSION < 13000
  p.clockRate = 1980000;
  p.memoryClockRate = 2619000;
  p.deviceOverlap = 1;
#endif
  return p;
}

// What is not listed is something that the interpreter lacks, and is 0.
static long long gridrun_attribute(cudaDeviceAttr attribute) {
  const cudaDeviceProp p = gridrun_properties();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return p.major;
    case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
    case cudaDevAttrWarpSize: return p.warpSize;
    case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX: return p.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY: return p.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX: return p.maxGridSize[0];
    case cudaDevAttrMaxGridDimY: return p.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ: return p.maxGridSize[2];
    case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlock: return p.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return p.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return p.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock: return p.reservedSharedMemPerBlock;
    case cudaDevAttrTotalConstantMemory: return p.totalConstMem;
    case cudaDevAttrMaxPitch: return p.memPitch;
    case cudaDevAttrTextureAlignment: return p.textureAlignment;
    case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
    case cudaDevAttrL2CacheSize: return p.l2CacheSize;
    case cudaDevAttrMaxPersistingL2CacheSize: return p.persistingL2CacheMaxSize;
    case cudaDevAttrMaxAccessPolicyWindowSize: return p.accessPolicyMaxWindowSize;
    case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
    case cudaDevAttrClockRate: return 1980000;
    case cudaDevAttrMemoryClockRate: return 2619000;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrComputePreemptionSupported: return 1;
    default: return 0;
  }
}

extern "C" __attribute__((weak)) cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties,
                                                                     int device) {
  if (!properties) return cudaErrorInvalidValue;
  *properties = gridrun_properties();
  return cudaSetDevice(device);
}

extern "C" __attribute__((weak)) cudaError_t cudaDeviceGetAttribute(int* value,
                                                                    cudaDeviceAttr attribute,
                                                                    int device) {
  if (!value) return cudaErrorInvalidValue;
  *value = static_cast<int>(gridrun_attribute(attribute));
  return cudaSetDevice(device);
}

extern "C" __attribute__((weak)) cudaError_t cudaRuntimeGetVersion(int* version) {
  if (!version) return cudaErrorInvalidValue;
  *version = CUDART_VERSION;
  return cudaSuccess;
}

extern "C" __attribute__((weak)) cudaError_t cudaDriverGetVersion(int* version) {
  return cudaRuntimeGetVersion(version);
}

#endif
