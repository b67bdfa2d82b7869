# The stand-in CUDA runtime. It needs none of CUDA's headers, so a build without a toolkit has it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gridrun_runtime SHARED ${sources})
target_link_libraries(gridrun_runtime PRIVATE gridrun_ptx)
target_link_options(gridrun_runtime PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(gridrun_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
configure_file(properties.cuh ${PROJECT_BINARY_DIR}/gridrun_properties.cuh COPYONLY)
foreach(part version base numeric ptx_arithmetic ptx)
  set_target_properties(gridrun_${part} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden)
endforeach()
