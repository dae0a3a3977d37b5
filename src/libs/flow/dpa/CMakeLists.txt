softdpu_add_doca_library(doca_flow_dpa_provider
    DESCRIPTION "DOCA Flow DPA provider"
    HEADERS doca_flow_dpa_provider.h doca_flow_dpa_provider_dev.h softdpu/dpa.h
    SOURCES api/device.cpp api/host.cpp context.cpp process.cpp work_queue.cpp
    REQUIRES doca_flow)
if(SOFTDPU_SANITIZE MATCHES address)
    # That check needs the type information of Flow's ports, which libdoca_flow does not export.
    target_compile_options(doca_flow_dpa_provider_objects PRIVATE -fno-sanitize=vptr)
endif()
