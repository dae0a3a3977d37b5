softdpu_add_doca_library(doca_flow_dpa_provider
    DESCRIPTION "DOCA Flow DPA provider"
    HEADERS doca_flow_dpa_provider.h doca_flow_dpa_provider_dev.h softdpu/dpa.h
    SOURCES api/device.cpp api/host.cpp context.cpp process.cpp work_queue.cpp
    REQUIRES doca_flow)
