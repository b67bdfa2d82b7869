find_package(cxxopts REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Each folder is a library that may use those added before it.
set(layer_below gridrun_options)
macro(add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
  add_library(gridrun_${folder} STATIC ${sources})
  target_link_libraries(gridrun_${folder} PUBLIC ${layer_below} ${ARGN})
  set(layer_below gridrun_${folder})
  endif()
endmacro()

add_layer(base fmt::fmt OpenMP::OpenMP_CXX)
add_layer(array PkgConfig::xxhash)
add_layer(ops)

add_library(gridrun_all INTERFACE)
target_link_libraries(gridrun_all INTERFACE ${layer_below})
