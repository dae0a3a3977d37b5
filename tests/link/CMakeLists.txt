softdpu_add_test(link_test LABELS threaded LIBRARIES softdpu_runtime SOURCES
    channel_test.cpp memory_test.cpp trust_test.cpp)
if(SOFTDPU_UCX)
    add_dependencies(softdpu_test_support softdpu_link_ucx)
endif()
softdpu_add_fuzz_test(link_fuzz link_fuzz.cpp link/descriptor.cpp link/frame.cpp)

add_executable(restricted restricted.cpp)
set_target_properties(restricted PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_executable(link_probe link_probe.cpp)
target_link_libraries(link_probe PRIVATE softdpu_runtime)
set_target_properties(link_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
softdpu_add_pytest(test_hard_ground.py test_node.py)
