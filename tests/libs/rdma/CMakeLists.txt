softdpu_add_test(rdma_test THREADED LIBRARIES doca_rdma SOURCES
    connection_test.cpp memory_test.cpp message_test.cpp stream_test.cpp)
