softdpu_add_test(link_test LABELS threaded LIBRARIES softdpu_runtime SOURCES
    channel_test.cpp memory_test.cpp trust_test.cpp)
if(SOFTDPU_UCX)
    add_dependencies(softdpu_test_support softdpu_link_ucx)
endif()
