softdpu_add_test(ec_test THREADED LIBRARIES doca_erasure_coding isal::isal rapidcheck SOURCES
    coding_test.cpp refusal_test.cpp)
add_subdirectory(kernels)
