softdpu_add_test(core_test THREADED LIBRARIES doca_erasure_coding SOURCES
    bitfield_test.cpp buf_test.cpp context_test.cpp graph_test.cpp log_test.cpp mmap_test.cpp notification_test.cpp
    ../device/device_test.cpp)
