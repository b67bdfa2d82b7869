file(GLOB sources CONFIGURE_DEPENDS *.cpp ../matrix/*.cpp)
add_library(gridrun_ptx_arithmetic STATIC ${sources})
target_link_libraries(gridrun_ptx_arithmetic PUBLIC gridrun_numeric)
