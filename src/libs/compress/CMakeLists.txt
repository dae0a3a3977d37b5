softdpu_add_doca_library(doca_compress
    DESCRIPTION "DOCA Compress"
    HEADERS doca_compress.h
    SOURCES api/compress.cpp compress.cpp deflate.cpp lz4.cpp
    REQUIRES doca_common
    LIBRARIES PkgConfig::COMPRESSORS)
