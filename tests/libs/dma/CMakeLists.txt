# These tests of Core use DMA's fixtures, and share its program to save compile time.
set(core "${PROJECT_SOURCE_DIR}/tests/runtime/core")
softdpu_add_test(dma_test THREADED LIBRARIES doca_dma doca_erasure_coding SOURCES
    batch_test.cpp copy_test.cpp last_error_test.cpp shared_mapping_test.cpp shared_memory_test.cpp
    "${core}/clock_test.cpp" "${core}/registration_test.cpp" "${core}/shared_sync_event_test.cpp"
    "${core}/crowd_test.cpp" "${core}/sync_event_test.cpp")

# Measuring a program must not change how its copies run. Each case forks a peer, and so needs a process of its own.
foreach(case GiveTheResultsOfOneCopyAfterAnother/tcp ReportWhatHasMovedWhenACallbackStopsTheContext/shm)
    add_test(NAME "Measured/Batches.${case}" COMMAND dma_test "--gtest_filter=Transports/Batches.${case}")
    set_tests_properties("Measured/Batches.${case}" PROPERTIES
        ENVIRONMENT "SOFTDPU_STATS=on;SOFTDPU_TRACE=/dev/null" FAIL_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
