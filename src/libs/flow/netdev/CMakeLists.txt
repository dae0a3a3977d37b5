target_sources(doca_flow_objects PRIVATE interface.cpp offload.cpp port_netdevs.cpp tap.cpp)
target_link_libraries(doca_flow_objects PUBLIC ${CMAKE_DL_LIBS})

if(SOFTDPU_PCAP)
    add_library(softdpu_flow_pcap MODULE capture.cpp capture_format.cpp)
    target_link_libraries(softdpu_flow_pcap PRIVATE softdpu_runtime PkgConfig::PCAP)
    set_target_properties(softdpu_flow_pcap PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    install(TARGETS softdpu_flow_pcap LIBRARY DESTINATION lib/softdpu COMPONENT dpdk)
    add_dependencies(doca_flow softdpu_flow_pcap)
endif()
