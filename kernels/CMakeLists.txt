# CUDA would inherit these, and CMake 3.25 would then fail or pass -std=c++17.
unset(CMAKE_CXX_STANDARD)
unset(CMAKE_CXX_STANDARD_REQUIRED)
unset(CMAKE_CXX_EXTENSIONS)
set(CMAKE_UNITY_BUILD OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu *.cpp)
list(FILTER sources EXCLUDE REGEX "/matmul/(ampere|hopper)/[^/]*$")
add_library(gridrun_kernels STATIC ${sources})
target_link_libraries(gridrun_kernels PUBLIC gridrun_options CUDA::cudart_static)
target_compile_options(gridrun_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-std=c++20>)

# Kernels that use the instructions of one GPU generation are built for that one alone.
function(add_generation folder architecture)
  file(GLOB sources CONFIGURE_DEPENDS matmul/${folder}/*.cu)
  add_library(gridrun_${folder} OBJECT ${sources})
  target_link_libraries(gridrun_${folder} PRIVATE gridrun_options)
  # CMake 3.25 does not know the name 90a, hence the plain flag.
  set_target_properties(gridrun_${folder} PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(gridrun_${folder} PRIVATE --generate-code=${architecture})
  target_sources(gridrun_kernels PRIVATE $<TARGET_OBJECTS:gridrun_${folder}>)
endfunction()

add_generation(ampere arch=compute_80,code=[sm_80,compute_80])
add_generation(hopper arch=compute_90a,code=sm_90a)
# With CUDA 12, g++ notes a change of ABI in 2011 at every kernel that takes a tensor map.
target_compile_options(gridrun_hopper PRIVATE -Xcompiler=-Wno-psabi)
