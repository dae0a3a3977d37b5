softdpu_add_test(dma_test THREADED LIBRARIES doca_dma doca_erasure_coding SOURCES
    clock_test.cpp copy_test.cpp last_error_test.cpp registration_test.cpp shared_memory_test.cpp
    shared_sync_event_test.cpp sync_event_test.cpp)
