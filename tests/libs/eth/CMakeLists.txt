# Only doca_eth has task batches, so Core's tests of them use its fixtures.
softdpu_add_test(eth_test THREADED LIBRARIES doca_eth flow_rig rapidcheck SOURCES
    diagnostics_test.cpp life_test.cpp property_test.cpp queues.cpp receive_test.cpp send_test.cpp
    "${PROJECT_SOURCE_DIR}/tests/runtime/core/task_batch_test.cpp")
if(SOFTDPU_PCAP)
    target_sources(eth_test PRIVATE capture_test.cpp)
    add_dependencies(eth_test softdpu_pcap)
endif()
