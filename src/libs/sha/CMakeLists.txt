# HEAVY, because a preloaded libcrypto would take the place of the one that a program brings.
softdpu_add_doca_library(doca_sha HEAVY
    DESCRIPTION "DOCA SHA"
    HEADERS doca_sha.h
    SOURCES api/sha.cpp sha.cpp
    REQUIRES doca_common
    LIBRARIES PkgConfig::CRYPTO)
