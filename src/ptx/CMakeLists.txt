add_subdirectory(arithmetic)

file(GLOB sources CONFIGURE_DEPENDS *.cpp syntax/*.cpp decode/*.cpp)
file(GLOB running CONFIGURE_DEPENDS execute/*.cpp check/*.cpp)
file(GLOB instructions CONFIGURE_DEPENDS instructions/*.cpp)
add_library(gridrun_ptx STATIC ${sources} ${running} ${instructions})
target_link_libraries(gridrun_ptx PUBLIC gridrun_ptx_arithmetic)
# Three translation units, so that they build side by side.
set_target_properties(gridrun_ptx PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP loading)
set_source_files_properties(${running} PROPERTIES UNITY_GROUP running)
set_source_files_properties(${instructions} PROPERTIES UNITY_GROUP instructions)
