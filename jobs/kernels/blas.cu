#include <cublas_v2.h>

// c = a b, all n x n. cuBLAS reads columns first, so it is asked for the transposed product.
cudaError_t cublas_sgemm(const float* a, const float* b, float* c, int n) {
  // The handle's memory goes back when gridrun unloads this file.
  static struct Blas {
    cublasHandle_t handle = nullptr;
    Blas() { cublasCreate(&handle); }
    ~Blas() { cublasDestroy(handle); }
  } blas;
  const float one = 1;
  const float zero = 0;
  const cublasStatus_t status =
      cublasSgemm(blas.handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
  return status == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown;
}
