softdpu_add_test(flow_dpa_test THREADED LIBRARIES flow_rig doca_flow_dpa_provider SOURCES
    entry_test.cpp fork_test.cpp host_test.cpp resource_test.cpp)
