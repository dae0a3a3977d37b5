# What tools share with the library.
add_library(softdpu_flow_protocol STATIC protocol/port_setting.cpp)
target_link_libraries(softdpu_flow_protocol PUBLIC softdpu_runtime)

softdpu_add_doca_library(doca_flow
    DESCRIPTION "DOCA Flow"
    HEADERS doca_flow.h softdpu/flow.h doca_flow_external_action_index_selector.h doca_flow_external_action_memory.h
            softdpu/flow_dpa.h
    SOURCES api/external.cpp api/library.cpp api/pipe.cpp api/tunnel.cpp
            config.cpp forward.cpp library.cpp pipe.cpp pipe_entries.cpp pipe_paths.cpp port.cpp queue.cpp
            rule/prefix.cpp rule/recipe.cpp rule/resource.cpp rule/field.cpp rule/meter.cpp rule/rss.cpp
            datapath.cpp packet/edit.cpp packet/parse.cpp rule/matcher.cpp rule/program.cpp rule/reclaim.cpp
            table/classifier.cpp table/entry.cpp table/memory.cpp inspect/graph.cpp inspect/inspector.cpp
    REQUIRES doca_common
    LIBRARIES softdpu_flow_protocol)
add_subdirectory(dpa)
add_subdirectory(wire)
