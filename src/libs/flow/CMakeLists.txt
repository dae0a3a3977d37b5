softdpu_add_doca_library(doca_flow
    DESCRIPTION "DOCA Flow"
    HEADERS doca_flow.h softdpu/flow.h doca_flow_external_action_index_selector.h doca_flow_external_action_memory.h
            softdpu/flow_dpa.h
    SOURCES api/external.cpp api/library.cpp api/pipe.cpp api/tunnel.cpp
            config.cpp datapath.cpp forward.cpp library.cpp pipe.cpp pipe_entries.cpp pipe_selection.cpp port.cpp
            queue.cpp inspect/graph.cpp inspect/inspector.cpp packet/edit.cpp packet/parse.cpp
            rule/action.cpp rule/action_template.cpp rule/encap.cpp rule/field.cpp rule/matcher.cpp rule/meter.cpp
            rule/resource.cpp rule/rss.cpp table/classifier.cpp table/entry.cpp table/memory.cpp
    REQUIRES doca_common)
add_subdirectory(dpa)
if(SOFTDPU_PCAP)
    add_dependencies(doca_flow softdpu_pcap)
endif()
