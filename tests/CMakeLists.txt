find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One object library per folder, so that each is one translation unit.
add_executable(unit_tests support/main.cpp)
target_link_libraries(unit_tests PRIVATE gridrun_all GTest::gmock rapidcheck)
target_include_directories(unit_tests PRIVATE .)
set(folders base numeric array formats device verify ops job record run report cluster)
if(with_gpu)
  list(APPEND folders kernels)
  target_link_libraries(unit_tests PRIVATE gridrun_kernels)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_library(${folder}_tests OBJECT ${sources})
    target_link_libraries(${folder}_tests PRIVATE gridrun_all GTest::gmock rapidcheck
                          $<TARGET_NAME_IF_EXISTS:gridrun_kernels>)
    target_include_directories(${folder}_tests PRIVATE .)
    # Optimising test bodies takes longer than running them.
    target_compile_options(${folder}_tests PRIVATE -O0)
    target_link_libraries(unit_tests PRIVATE ${folder}_tests)
  endif()
endforeach()
