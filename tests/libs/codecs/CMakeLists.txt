softdpu_add_test(codecs_test THREADED LIBRARIES doca_aes_gcm doca_compress doca_sha SOURCES
    ../aes_gcm/aes_gcm_test.cpp ../compress/compress_test.cpp shared_test.cpp ../sha/sha_test.cpp)
