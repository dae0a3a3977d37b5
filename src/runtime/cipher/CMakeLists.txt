# These link libcrypto, and so are no part of the runtime's library. Flow loads them when it is given a key.
add_library(softdpu_gcm_ciphers STATIC gcm_cipher.cpp openssl_cipher.cpp)
target_link_libraries(softdpu_gcm_ciphers PUBLIC softdpu_runtime PkgConfig::CRYPTO)
if(SOFTDPU_IPSEC_MB)
    target_sources(softdpu_gcm_ciphers PRIVATE ipsec_mb_cipher.cpp)
    target_link_libraries(softdpu_gcm_ciphers PUBLIC ipsec_mb)
endif()

add_library(softdpu_cipher MODULE module.cpp)
target_link_libraries(softdpu_cipher PRIVATE softdpu_gcm_ciphers)
set_target_properties(softdpu_cipher PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
install(TARGETS softdpu_cipher LIBRARY DESTINATION lib/softdpu)
