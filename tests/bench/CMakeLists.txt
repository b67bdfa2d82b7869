add_executable(bench_search search.cpp)
target_link_libraries(bench_search PRIVATE gridrun_tune)

# As in kernels/: CUDA must not inherit these.
unset(CMAKE_CXX_STANDARD)
unset(CMAKE_CXX_STANDARD_REQUIRED)
unset(CMAKE_CXX_EXTENSIONS)

file(GLOB sources CONFIGURE_DEPENDS kernels/*.cu)
add_executable(bench_kernels ${sources})
target_link_libraries(bench_kernels PRIVATE gridrun_kernels gridrun_numeric CUDA::cublas CUDA::cublasLt)
set_target_properties(bench_kernels PROPERTIES UNITY_BUILD OFF)
