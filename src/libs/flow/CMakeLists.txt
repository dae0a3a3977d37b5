softdpu_add_doca_library(doca_flow
    DESCRIPTION "DOCA Flow"
    HEADERS doca_flow.h doca_flow_crypto.h doca_flow_ct.h softdpu/flow.h
            doca_flow_custom_header.h doca_flow_custom_header_graph.h doca_flow_definitions.h
            doca_flow_external_action_index_selector.h doca_flow_external_action_memory.h
            doca_flow_tune_server.h softdpu/flow_dpa.h
    SOURCES api/config.cpp api/entry.cpp api/external.cpp api/library.cpp api/packets.cpp api/pipe.cpp api/port.cpp
            api/resource.cpp api/tune.cpp api/tunnel.cpp api/lower/actions.cpp api/lower/encap.cpp api/lower/entry.cpp
            api/lower/forward.cpp api/lower/match.cpp api/lower/members.cpp api/lower/pipe.cpp api/lower/resources.cpp
            api/lower/tracking.cpp api/tracking.cpp inspect/graph.cpp inspect/inspector.cpp
            api/crypto.cpp api/custom_header.cpp api/custom_header_graph.cpp api/definitions.cpp api/lower/crypto.cpp
            api/lower/crypto_actions.cpp crypto/cipher.cpp crypto/envelope.cpp crypto/esp.cpp crypto/psp.cpp
            packet/parse_graph.cpp
            action/execute.cpp action/meter.cpp action/program.cpp action/resource.cpp action/rss.cpp
            engine/datapath.cpp engine/library.cpp engine/pipe.cpp engine/pipe_entries.cpp engine/port.cpp
            engine/pipe_resize.cpp engine/queue.cpp engine/trace.cpp packet/edit.cpp packet/field.cpp packet/parse.cpp
            table/block_pool.cpp table/card_hash.cpp table/cut.cpp table/decision_tree.cpp table/entry.cpp
            table/exact_table.cpp table/hash_table.cpp table/index_table.cpp table/key.cpp table/prefix_table.cpp
            table/priority_table.cpp table/trie_node.cpp table/connection_table.cpp engine/tracker.cpp
    REQUIRES doca_common)
# One unit for the entry points and one for the engine, so that each can be inlined throughout.
get_target_property(engine doca_flow_objects SOURCES)
set(shims ${engine})
list(FILTER shims INCLUDE REGEX "^(api|inspect)/")
set_source_files_properties(${engine} PROPERTIES UNITY_GROUP engine)
set_source_files_properties(${shims} PROPERTIES UNITY_GROUP shims)
set_target_properties(doca_flow_objects PROPERTIES UNITY_BUILD_MODE GROUP)
if(SOFTDPU_SANITIZE STREQUAL thread)
    target_compile_definitions(doca_flow_objects PRIVATE SOFTDPU_SANITIZE_THREAD)
endif()
add_subdirectory(dpa)
if(SOFTDPU_CRYPTO)
    add_dependencies(doca_flow softdpu_cipher)
endif()
if(SOFTDPU_PCAP)
    add_dependencies(doca_flow softdpu_pcap)
endif()
