# HEAVY, because a preloaded libcrypto would take the place of the one that a program brings.
softdpu_add_doca_library(doca_aes_gcm HEAVY
    DESCRIPTION "DOCA AES-GCM"
    HEADERS doca_aes_gcm.h
    SOURCES api/aes_gcm.cpp aes_gcm.cpp iv_history.cpp key.cpp openssl_cipher.cpp
    REQUIRES doca_common
    LIBRARIES PkgConfig::CRYPTO)
if(SOFTDPU_IPSEC_MB)
    target_sources(doca_aes_gcm_objects PRIVATE ipsec_mb_cipher.cpp)
    target_link_libraries(doca_aes_gcm_objects PUBLIC ipsec_mb)
endif()
