add_library(softdpu_linkage STATIC changed_calls.cpp)
target_link_libraries(softdpu_linkage PUBLIC softdpu_runtime)
set_target_properties(softdpu_linkage PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(softdpu_guard SHARED guard.cpp loaded_objects.cpp)
target_link_libraries(softdpu_guard PRIVATE softdpu_linkage ${CMAKE_DL_LIBS})
# The guard precedes every program's libraries, so an exported C++ template instance would replace theirs.
file(CONFIGURE OUTPUT guard.map CONTENT "{ global: __gmon_start__; local: *; };\n")
target_link_options(softdpu_guard PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/guard.map")
set_target_properties(softdpu_guard PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
install(TARGETS softdpu_guard LIBRARY DESTINATION lib/softdpu)
