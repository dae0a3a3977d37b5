softdpu_add_test(codecs_test THREADED LIBRARIES doca_aes_gcm doca_compress doca_sha PkgConfig::CRYPTO SOURCES
    ../aes_gcm/aes_gcm_test.cpp ../compress/compress_test.cpp openssl_policy_test.cpp shared_test.cpp
    ../sha/sha_test.cpp)
target_compile_definitions(codecs_test PRIVATE SOFTDPU_HAS_IGZIP=$<BOOL:${SOFTDPU_IGZIP}>)
