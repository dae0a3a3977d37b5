set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dpdk)

# DOCA programs take this macro to mean that an IPv6 address is an array, as it is before DPDK 24.11.
set(cflags "")
if(DPDK_VERSION VERSION_LESS 24.11)
    set(cflags -DDOCA_BUNDLE_DPDK_FOUND)
endif()

softdpu_add_doca_library(doca_dpdk_bridge HEAVY
    DESCRIPTION "DOCA DPDK Bridge"
    HEADERS doca_dpdk.h softdpu/dpdk.h
    SOURCES api/dpdk.cpp eal_arguments.cpp port_bridge.cpp ports.cpp
    REQUIRES doca_common doca_flow
    LIBRARIES PkgConfig::DPDK
    CFLAGS ${cflags})
target_compile_definitions(doca_dpdk_bridge_objects PRIVATE ALLOW_EXPERIMENTAL_API)
