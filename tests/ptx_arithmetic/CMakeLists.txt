find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# The proofs are optimised, since they run tens of millions of operands.
file(GLOB sources CONFIGURE_DEPENDS proof/*.cpp)
add_library(ptx_proofs STATIC ${sources})
target_link_libraries(ptx_proofs PUBLIC gridrun_ptx PkgConfig::xxhash)
target_include_directories(ptx_proofs PUBLIC ..)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ptx_arithmetic_tests OBJECT ${sources})
target_link_libraries(ptx_arithmetic_tests PUBLIC ptx_proofs GTest::gmock)
target_compile_options(ptx_arithmetic_tests PRIVATE -O0)
string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize= sanitizer_flag)
target_compile_definitions(ptx_arithmetic_tests PRIVATE
  GRIDRUN_SANITIZED=$<NOT:$<EQUAL:${sanitizer_flag},-1>>
  GRIDRUN_H100_DIGESTS="${CMAKE_CURRENT_SOURCE_DIR}/h100_digests.txt")
target_link_libraries(unit_tests PRIVATE ptx_arithmetic_tests)

if(with_gpu AND GRIDRUN_BENCHMARKS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_executable(ptx_bits tool/main.cpp)
  target_link_libraries(ptx_bits PRIVATE ptx_proofs CUDA::cudart_static)
endif()
