target_sources(softdpu_runtime PRIVATE
    binding.cpp checksum.cpp drop.cpp kernel_offload.cpp nic.cpp
    offload.cpp port_setting.cpp toeplitz.cpp provider/interface.cpp provider/tap.cpp)

if(SOFTDPU_PCAP)
    add_library(softdpu_pcap MODULE provider/capture.cpp provider/capture_format.cpp)
    target_link_libraries(softdpu_pcap PRIVATE softdpu_runtime PkgConfig::PCAP)
    set_target_properties(softdpu_pcap PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    install(TARGETS softdpu_pcap LIBRARY DESTINATION lib/softdpu COMPONENT dpdk)
endif()
