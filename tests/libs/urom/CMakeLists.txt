# The second plugin also names its commands and hears of a cut fabric.
foreach(name plugin hooked_plugin)
    add_library(urom_test_${name} MODULE test_plugin.c)
    target_link_libraries(urom_test_${name} PRIVATE softdpu_headers)
    target_include_directories(urom_test_${name} SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
    set_target_properties(urom_test_${name} PROPERTIES
        PREFIX "" OUTPUT_NAME test_plugin LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/urom_${name}s")
endforeach()
target_compile_definitions(urom_test_hooked_plugin PRIVATE TEST_PLUGIN_HOOKS)

add_library(urom_test_daemon STATIC daemon.cpp)
target_link_libraries(urom_test_daemon PUBLIC softdpu_test_support doca_urom)
target_compile_definitions(urom_test_daemon PRIVATE "SOFTDPU_UROM_DAEMON=\"$<TARGET_FILE:doca_urom_daemon>\"")
add_dependencies(urom_test_daemon doca_urom_daemon)

add_library(urom_test_host STATIC host.cpp)
target_link_libraries(urom_test_host PUBLIC urom_test_daemon)
target_compile_definitions(urom_test_host PUBLIC "SOFTDPU_TEST_PLUGINS=\"$<TARGET_FILE_DIR:urom_test_plugin>\"")
add_dependencies(urom_test_host urom_test_plugin)

softdpu_add_test(urom_test THREADED LIBRARIES urom_test_host SOURCES
    command_test.cpp domain_test.cpp service_test.cpp)

add_subdirectory(ucx_layer)
