add_library(flow_gateway STATIC gateway.cpp)
target_link_libraries(flow_gateway PUBLIC flow_rig)
softdpu_add_test(flow_crypto_test THREADED LIBRARIES flow_gateway SOURCES esp_test.cpp psp_test.cpp)

add_executable(flow_crypto_peer peer.cpp)
target_link_libraries(flow_crypto_peer PRIVATE flow_gateway fmt::fmt)
set_target_properties(flow_crypto_peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
softdpu_add_pytest(test_interoperation.py USES flow_crypto_peer softdpu_cipher)
