find_package(cxxopts REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

if(fmt_VERSION VERSION_LESS 10 AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # g++ 13 misreads fmt 9's bigint, and reports it even from a system header.
  target_compile_options(gridrun_options INTERFACE
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-array-bounds -Wno-stringop-overflow>)
endif()

# Each folder is a library, linked to those before it. scripts/check_includes.py says which it may use.
set(layer_below gridrun_options)
macro(add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/cpu/*.cpp)
  add_library(gridrun_${folder} STATIC ${sources})
  target_link_libraries(gridrun_${folder} PUBLIC ${layer_below} ${ARGN})
  set(layer_below gridrun_${folder})
endmacro()

add_custom_target(version_source
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/version.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/base/version.cmake
  BYPRODUCTS version.cpp VERBATIM)
add_library(gridrun_version STATIC version.cpp)
target_link_libraries(gridrun_version PRIVATE gridrun_options)

add_layer(base gridrun_version fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
add_layer(numeric)
add_subdirectory(ptx)
add_subdirectory(device/cpu/runtime)
add_layer(array PkgConfig::xxhash)
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_128bits_update_dispatch xxh_x86dispatch.h xxhash_dispatch)
target_compile_definitions(gridrun_array PRIVATE GRIDRUN_XXHASH_DISPATCH=$<BOOL:${xxhash_dispatch}>)
add_layer(formats PkgConfig::zip)
add_layer(case)
add_layer(compile ${CMAKE_DL_LIBS})
add_layer(device $<TARGET_NAME_IF_EXISTS:gridrun_kernels>)
if(with_gpu)
  file(GLOB sources CONFIGURE_DEPENDS device/gpu/*.cpp)
  target_sources(gridrun_device PRIVATE ${sources})
endif()
add_layer(reference)
add_layer(ops)
add_layer(verify)
add_layer(execute spdlog::spdlog)
add_layer(job yaml-cpp::yaml-cpp)
add_layer(record)
add_layer(run)
add_layer(report)
include(report/report.cmake)
add_layer(cluster)

add_library(gridrun_all INTERFACE)
target_link_libraries(gridrun_all INTERFACE ${layer_below})

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gridrun ${sources})
target_link_libraries(gridrun PRIVATE gridrun_all cxxopts::cxxopts)
