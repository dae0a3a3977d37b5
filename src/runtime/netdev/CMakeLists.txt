target_sources(softdpu_runtime PRIVATE
    backlog.cpp checksum.cpp drop.cpp nic.cpp nic_life_cycle.cpp offload.cpp pending_offload.cpp port_setting.cpp
    reader.cpp replay_gate.cpp shared_wire.cpp toeplitz.cpp wire_claim.cpp wiring.cpp
    provider/cable.cpp provider/interface.cpp provider/kernel_netdev.cpp provider/link_statistics.cpp
    provider/peer.cpp provider/tap.cpp)

if(SOFTDPU_PCAP)
    add_library(softdpu_pcap MODULE provider/capture.cpp provider/capture_format.cpp)
    target_link_libraries(softdpu_pcap PRIVATE softdpu_runtime PkgConfig::PCAP)
    set_target_properties(softdpu_pcap PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    install(TARGETS softdpu_pcap LIBRARY DESTINATION lib/softdpu COMPONENT dpdk)
endif()
