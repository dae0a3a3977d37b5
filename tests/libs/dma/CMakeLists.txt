# These tests of Core use DMA's fixtures, and share its program to save compile time.
set(core "${PROJECT_SOURCE_DIR}/tests/runtime/core")
softdpu_add_test(dma_test THREADED LIBRARIES doca_dma doca_erasure_coding SOURCES
    batch_test.cpp copy_test.cpp last_error_test.cpp shared_mapping_test.cpp shared_memory_test.cpp
    "${core}/clock_test.cpp" "${core}/registration_test.cpp" "${core}/shared_sync_event_test.cpp"
    "${core}/crowd_test.cpp" "${core}/sync_event_test.cpp")

# Measuring a program must not change how its copies run. The diagnostics themselves allocate.
add_test(NAME batches_with_stats_and_trace COMMAND dma_test "--gtest_filter=*Batches.*-*AllocateNothing*")
set_tests_properties(batches_with_stats_and_trace PROPERTIES ENVIRONMENT "SOFTDPU_STATS=on;SOFTDPU_TRACE=/dev/null")
