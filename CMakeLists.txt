cmake_minimum_required(VERSION 3.25)
project(gridrun VERSION 0.2.0 LANGUAGES CXX)

option(GRIDRUN_CUDA "Build the GPU device, if there is a CUDA toolkit" ON)
option(GRIDRUN_TESTS "Build the tests" OFF)
option(GRIDRUN_BENCHMARKS "Build the benchmarks, which need cuBLAS" OFF)
option(GRIDRUN_FUZZ "Build the fuzzers; scripts/fuzz sets their flags" OFF)
option(GRIDRUN_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Library headers dominate compile and lint time, so each folder is one translation unit.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(GRIDRUN_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(GRIDRUN_CUDA AND CMAKE_CUDA_COMPILER)
  if(PROJECT_SOURCE_DIR MATCHES ",")
    message(FATAL_ERROR "nvcc splits paths at commas: move the sources out of ${PROJECT_SOURCE_DIR}")
  endif()
  # Machine code for the data-centre GPUs, and PTX that the driver compiles for all others.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80;90-real" CACHE STRING "")
  enable_language(CUDA)
  find_package(CUDAToolkit 12.0 REQUIRED)
  set(with_gpu ON)
else()
  message(NOTICE "gridrun: building for the CPU only, without a CUDA toolkit (nvcc is not in use)")
  set(with_gpu OFF)
endif()

add_library(gridrun_options INTERFACE)
target_include_directories(gridrun_options INTERFACE src ${PROJECT_SOURCE_DIR})
target_compile_definitions(gridrun_options INTERFACE GRIDRUN_WITH_GPU=$<BOOL:${with_gpu}>)
# Results are defined to the bit, so neither compiler may fuse a * b + c by itself.
# CMake 3.25 cannot set CUDA_STANDARD 20, hence the plain flag.
target_compile_options(gridrun_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -fno-math-errno -fno-trapping-math>
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --fmad=false -Xcompiler=-ffp-contract=off>
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>)
if(GRIDRUN_WERROR)
  target_compile_options(gridrun_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror>
    $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings -Xcompiler=-Werror>)
endif()

if(with_gpu)
  add_subdirectory(kernels)
endif()
add_subdirectory(src)
if(GRIDRUN_TESTS)
  add_subdirectory(tests)
endif()
if(GRIDRUN_TESTS OR GRIDRUN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(GRIDRUN_BENCHMARKS AND with_gpu)
  add_subdirectory(tests/bench)
endif()

include(scripts/packaging/install.cmake)
