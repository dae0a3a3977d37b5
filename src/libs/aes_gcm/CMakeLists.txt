# HEAVY, because a preloaded libcrypto would take the place of the one that a program brings.
softdpu_add_doca_library(doca_aes_gcm HEAVY
    DESCRIPTION "DOCA AES-GCM"
    HEADERS doca_aes_gcm.h
    SOURCES api/aes_gcm.cpp aes_gcm.cpp iv_history.cpp key.cpp
    REQUIRES doca_common
    LIBRARIES softdpu_gcm_ciphers)
