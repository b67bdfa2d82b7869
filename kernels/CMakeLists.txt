# CUDA would inherit these, and CMake 3.25 would then fail or pass -std=c++17.
unset(CMAKE_CXX_STANDARD)
unset(CMAKE_CXX_STANDARD_REQUIRED)
unset(CMAKE_CXX_EXTENSIONS)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
add_library(gridrun_kernels STATIC ${sources})
target_link_libraries(gridrun_kernels PUBLIC gridrun_options CUDA::cudart_static)
set_target_properties(gridrun_kernels PROPERTIES UNITY_BUILD OFF)
