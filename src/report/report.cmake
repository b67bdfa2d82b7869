find_package(pugixml REQUIRED)

# The page's files become one string, in a library of its own so that editing them rebuilds little.
block()
  set(page ${CMAKE_CURRENT_LIST_DIR}/page)
  set(scripts elements.js chart.js verdict.js failures.js fleet.js cases.js plots.js tuning.js history.js main.js)
  list(TRANSFORM scripts PREPEND ${page}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${page}/page.html ${page}/page.css ${scripts})
  set(script "")
  foreach(file IN LISTS scripts)
    file(READ ${file} part)
    string(APPEND script "${part}")
  endforeach()
  file(READ ${page}/page.css style)
  file(READ ${page}/page.html html)
  string(CONFIGURE "${html}" html @ONLY)
  configure_file(${page}/template.cpp.in page_template.cpp @ONLY)
endblock()
add_library(gridrun_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp)
target_link_libraries(gridrun_page PRIVATE gridrun_options)

target_link_libraries(gridrun_report PRIVATE gridrun_page pugixml::pugixml)
