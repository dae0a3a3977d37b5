set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dpdk)

# DOCA programs take this macro to mean the DPDK that NVIDIA bundles, where an IPv6 address is an array, as it is before
# 24.11. The -include is one word, since CMake would merge a separate one with DPDK's.
set(cflags "")
if(DPDK_VERSION VERSION_LESS 24.11)
    set(cflags "-DDOCA_BUNDLE_DPDK_FOUND -includesoftdpu/dpdk_bundle.h")
endif()

softdpu_add_doca_library(doca_dpdk_bridge HEAVY
    DESCRIPTION "DOCA DPDK Bridge"
    HEADERS doca_dpdk.h softdpu/dpdk.h
    SOURCES api/dpdk.cpp driver/classify.cpp driver/default_steering.cpp driver/hairpin.cpp driver/operations.cpp
            driver/port.cpp driver/probe.cpp driver/rx_ring.cpp driver/statistics.cpp driver/tx_ring.cpp
            eal/arguments.cpp mempool.cpp port_table.cpp
    REQUIRES doca_common doca_flow
    LIBRARIES dpdk_driver_sdk
    CFLAGS ${cflags})

# The loader puts an auxiliary filter in front of the library that names it, and so in front of a librte_eal that follows
# on the link line. A filter must have no thread-local data, or glibc's ldd fails.
add_library(softdpu_eal SHARED eal/arguments.cpp eal/interpose.cpp)
target_link_libraries(softdpu_eal PRIVATE softdpu_runtime PkgConfig::DPDK ${CMAKE_DL_LIBS})
target_link_options(softdpu_eal PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/eal/exports.map" -Wl,-z,nodelete)
set_target_properties(softdpu_eal PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/eal/exports.map"
    INSTALL_RPATH "$ORIGIN")
install(TARGETS softdpu_eal LIBRARY DESTINATION lib/softdpu)
# The option is in a file, to keep its $ from the shell.
set(filter "${CMAKE_CURRENT_BINARY_DIR}/filter.rsp")
file(GENERATE OUTPUT "${filter}" CONTENT "--auxiliary=$ORIGIN/softdpu/libsoftdpu_eal.so\n")
target_link_options(doca_dpdk_bridge PRIVATE "-Wl,@${filter}")
add_dependencies(doca_dpdk_bridge softdpu_eal)
