softdpu_add_test(comch_test THREADED LIBRARIES doca_comch softdpu_runtime SOURCES
    connection_test.cpp data_path_test.cpp ends.cpp frame_test.cpp)
softdpu_add_fuzz_test(comch_fuzz frame_fuzz.cpp)
