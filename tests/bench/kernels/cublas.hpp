#pragma once

// matmul's peer.

#include <cublas_v2.h>

#include <stdexcept>
#include <string>

#include "kernels/matmul.hpp"

namespace gridrun::bench {

// cuBLAS with its default algorithm, on gridrun's packed row-major arrays.
class Cublas {
 public:
  Cublas() { check(cublasCreate(&handle_)); }
  ~Cublas() { cublasDestroy(handle_); }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  void multiply(const MatmulArguments& arguments, void* c) const {
    const auto m = static_cast<int>(arguments.m);
    const auto n = static_cast<int>(arguments.n);
    const auto k = static_cast<int>(arguments.k);
    const cudaDataType type = storage_type(arguments.dtype);
    const double one_f64 = 1;
    const float one_f32 = 1;
    const void* one = type == CUDA_R_64F ? static_cast<const void*>(&one_f64) : &one_f32;
    const double zero = 0;  // in either width
    // cuBLAS is column-major, and sees the transposes: c' = b' x a'.
    check(cublasGemmEx(handle_, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, one, arguments.b, type, n,
                       arguments.a, type, k, &zero, c, type, n, compute_type(arguments.dtype),
                       CUBLAS_GEMM_DEFAULT));
  }

 private:
  static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
      throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
    }
  }

  static cudaDataType storage_type(Dtype dtype) {
    switch (dtype) {
      case Dtype::f64: return CUDA_R_64F;
      case Dtype::f16: return CUDA_R_16F;
      case Dtype::bf16: return CUDA_R_16BF;
      default: return CUDA_R_32F;
    }
  }

  static cublasComputeType_t compute_type(Dtype dtype) {
    if (dtype == Dtype::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
    return dtype == Dtype::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  }

  cublasHandle_t handle_ = nullptr;
};

}  // namespace gridrun::bench
