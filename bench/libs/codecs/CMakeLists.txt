softdpu_add_benchmark(codecs SOURCES main.cpp
    LIBRARIES doca_aes_gcm doca_compress doca_sha PkgConfig::CRYPTO PkgConfig::COMPRESSORS)
