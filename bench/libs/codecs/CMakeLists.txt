softdpu_add_benchmark(codecs SOURCES aes_gcm.cpp arena.cpp compress.cpp data.cpp esp.cpp main.cpp sha.cpp
    LIBRARIES doca_aes_gcm doca_compress doca_flow doca_sha PkgConfig::CRYPTO PkgConfig::COMPRESSORS ${CMAKE_DL_LIBS})
# The benchmark opens these two itself. Linked, they would also replace the system's copies that the product runs on.
target_include_directories(softdpu_bench_codecs SYSTEM PRIVATE $<TARGET_PROPERTY:isal::isal,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(softdpu_bench_codecs PRIVATE "SOFTDPU_PEER_ISAL=\"$<TARGET_FILE:isal::isal>\""
    "SOFTDPU_PEER_OPENSSL=\"${PROJECT_SOURCE_DIR}/.deps/openssl/lib/libcrypto.so\"")
if(SOFTDPU_IPSEC_MB)
    target_link_libraries(softdpu_bench_codecs PRIVATE ipsec_mb)
endif()
