# HEAVY, because a preloaded libcrypto would take the place of the one that a program brings.
softdpu_add_doca_library(doca_sha HEAVY
    DESCRIPTION "DOCA SHA"
    HEADERS doca_sha.h
    SOURCES api/sha.cpp look_ahead.cpp multi_buffer.cpp sha.cpp
    REQUIRES doca_common
    LIBRARIES PkgConfig::CRYPTO)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    target_sources(doca_sha_objects PRIVATE avx512.cpp)
    set_source_files_properties(avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw" SKIP_UNITY_BUILD_INCLUSION ON)
endif()
