add_library(flow_rig STATIC packets.cpp rig.cpp tunnels.cpp)
target_link_libraries(flow_rig PUBLIC softdpu_test_support doca_flow)

softdpu_add_test(flow_test LIBRARIES flow_rig SOURCES
    action_test.cpp datapath_test.cpp entry_test.cpp forward_test.cpp hazard_test.cpp match_test.cpp pipe_test.cpp property_test.cpp
    drop_test.cpp refusal_test.cpp strictness_test.cpp table_test.cpp resource_test.cpp tunnel_test.cpp resize_test.cpp
    switch_test.cpp custom_header_test.cpp)
softdpu_add_test(flow_churn_test THREADED LIBRARIES flow_rig SOURCES churn_test.cpp)
softdpu_add_test(flow_tracking_test THREADED LIBRARIES flow_rig SOURCES tracking_test.cpp)
if(SOFTDPU_CRYPTO)
    add_subdirectory(crypto)
    softdpu_add_fuzz_test(flow_parser_fuzz parser_fuzz.cpp libs/flow/packet/parse.cpp libs/flow/packet/parse_graph.cpp
        libs/flow/packet/edit.cpp libs/flow/crypto/cipher.cpp libs/flow/crypto/envelope.cpp libs/flow/crypto/esp.cpp
        libs/flow/crypto/psp.cpp libs/flow/table/card_hash.cpp)
endif()
add_subdirectory(dpa)
add_subdirectory(inspect)
add_subdirectory(vectors)
