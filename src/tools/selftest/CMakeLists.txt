add_executable(softdpu_selftest
    core.cpp ec.cpp eth.cpp flow.cpp grpc.cpp link.cpp main.cpp memory_port.cpp openmp.cpp rdma.cpp selftest.cpp
    switch.cpp)
target_link_libraries(softdpu_selftest PRIVATE
    softdpu_find_clang doca_comch doca_dma doca_erasure_coding doca_eth doca_flow_dpa_provider doca_rdma)
foreach(needed softdpu_link_tls softdpu_link_ucx doca_urom_daemon)
    if(TARGET ${needed})
        add_dependencies(softdpu_selftest ${needed})
    endif()
endforeach()

# softdpu_add_selftest_part(PART SOURCE LIBRARY...), for a part that is built if SOFTDPU_<PART> is on.
function(softdpu_add_selftest_part part source)
    if(SOFTDPU_${part})
        target_sources(softdpu_selftest PRIVATE ${source})
        target_link_libraries(softdpu_selftest PRIVATE ${ARGN})
        target_compile_definitions(softdpu_selftest PRIVATE SOFTDPU_HAS_${part})
    endif()
endfunction()
softdpu_add_selftest_part(CRYPTO crypto.cpp doca_aes_gcm doca_sha)
softdpu_add_selftest_part(COMPRESS compress.cpp doca_compress)
softdpu_add_selftest_part(UROM urom.cpp softdpu_urom_ops)

set_target_properties(softdpu_selftest PROPERTIES
    OUTPUT_NAME softdpu-selftest
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
softdpu_compile_quickly(softdpu_selftest)
install(TARGETS softdpu_selftest RUNTIME DESTINATION lib/softdpu)
