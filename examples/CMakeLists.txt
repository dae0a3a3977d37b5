# DOCA_LOG_REGISTER belongs once in a translation unit.
set(CMAKE_UNITY_BUILD OFF)

add_executable(softdpu_ec_demo erasure_coding/main.c erasure_coding/codec.c)
target_link_libraries(softdpu_ec_demo PRIVATE doca_erasure_coding doca_argp)

add_executable(softdpu_host_demo host_and_dpu/host.c host_and_dpu/common.c)
target_link_libraries(softdpu_host_demo PRIVATE doca_comch)
add_executable(softdpu_dpu_demo host_and_dpu/dpu.c host_and_dpu/worker.c host_and_dpu/common.c)
target_link_libraries(softdpu_dpu_demo PRIVATE doca_comch doca_dma)

add_executable(softdpu_flow_firewall flow/firewall.c)
target_link_libraries(softdpu_flow_firewall PRIVATE doca_flow)
add_executable(softdpu_flow_nat_gateway flow/nat_gateway.c)
target_link_libraries(softdpu_flow_nat_gateway PRIVATE doca_argp doca_eth doca_flow)

add_custom_target(demos DEPENDS softdpu_ec_demo softdpu_host_demo softdpu_dpu_demo)
install(TARGETS softdpu_ec_demo softdpu_host_demo softdpu_dpu_demo softdpu_flow_firewall softdpu_flow_nat_gateway
    RUNTIME DESTINATION bin)
install(DIRECTORY . DESTINATION share/softdpu/examples USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE)
if(TARGET softdpu_link_ucx)
    add_dependencies(demos softdpu_link_ucx)
endif()
if(SOFTDPU_GRPC)
    add_executable(softdpu_grpc_example grpc/managed.c)
    target_link_libraries(softdpu_grpc_example PRIVATE softdpu_grpc)
    install(TARGETS softdpu_grpc_example RUNTIME DESTINATION bin COMPONENT grpc)
endif()
if(SOFTDPU_UROM)
    add_subdirectory(urom)
    # Users build these two themselves. Here they only meet the compiler's checks.
    add_library(softdpu_urom_plugin_example OBJECT urom/plugin/host.c urom/plugin/reverse.c)
    target_link_libraries(softdpu_urom_plugin_example PRIVATE doca_urom)
endif()
