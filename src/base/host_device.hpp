// Marks code that both the GPU and the CPU device run.
#pragma once

#ifdef __CUDACC__
#define GRIDRUN_HOST_DEVICE __host__ __device__
#else
#define GRIDRUN_HOST_DEVICE
#endif
