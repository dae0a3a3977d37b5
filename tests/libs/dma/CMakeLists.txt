# These tests of Core use DMA's fixtures, and share its program to save compile time.
set(core "${PROJECT_SOURCE_DIR}/tests/runtime/core")
softdpu_add_test(dma_test THREADED LIBRARIES doca_dma doca_erasure_coding SOURCES
    batch_test.cpp copy_test.cpp last_error_test.cpp shared_mapping_test.cpp shared_memory_test.cpp
    "${core}/clock_test.cpp" "${core}/registration_test.cpp" "${core}/shared_sync_event_test.cpp"
    "${core}/crowd_test.cpp" "${core}/sync_event_test.cpp")
