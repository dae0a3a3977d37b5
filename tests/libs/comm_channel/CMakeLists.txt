softdpu_add_test(comm_channel_test THREADED LIBRARIES doca_comm_channel SOURCES
    connection_test.cpp message_test.cpp refusal_test.cpp)
