add_subdirectory(guard)
add_subdirectory(preload)

add_executable(softdpu
    softdpu/sdk/compat.cpp softdpu/compiler/compiler.cpp softdpu/sdk/environment.cpp softdpu/inspect/flow_commands.cpp softdpu/main.cpp
    softdpu/inspect/node_commands.cpp softdpu/run/preload.cpp softdpu/process.cpp selftest/selftest.cpp selftest/core.cpp
    selftest/dpa.cpp selftest/ec.cpp selftest/flow.cpp selftest/link.cpp selftest/openmp.cpp
    softdpu/run/debugging.cpp softdpu/sdk/sdk_link.cpp selftest/grpc.cpp selftest/rdma.cpp selftest/service_program.cpp
    softdpu/run/supervisor.cpp softdpu/run/witness.cpp)
target_link_libraries(softdpu PRIVATE softdpu_runtime softdpu_linkage CLI11::CLI11 doca_comch doca_dma doca_erasure_coding
    doca_flow_dpa_provider doca_rdma)
target_compile_definitions(softdpu PRIVATE 
    "SOFTDPU_LIGHT_LIBRARIES=\"$<JOIN:$<TARGET_PROPERTY:softdpu_light_libraries,NAMES>,\"$<COMMA>\">\"")
add_dependencies(softdpu softdpu_preload omptarget_19 omptarget_22 softdpu_omp_device softdpu_omp_service)
foreach(module softdpu_link_tls softdpu_link_ucx)
    if(TARGET ${module})
        add_dependencies(softdpu ${module})
    endif()
endforeach()
if(SOFTDPU_CRYPTO)
    target_sources(softdpu PRIVATE selftest/crypto.cpp)
    target_link_libraries(softdpu PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(softdpu doca_aes_gcm doca_sha)
    target_compile_definitions(softdpu PRIVATE SOFTDPU_HAS_CRYPTO)
endif()
if(SOFTDPU_COMPRESS)
    target_sources(softdpu PRIVATE selftest/compress.cpp)
    target_link_libraries(softdpu PRIVATE doca_compress)
    target_compile_definitions(softdpu PRIVATE SOFTDPU_HAS_COMPRESS)
endif()
if(SOFTDPU_UROM)
    target_sources(softdpu PRIVATE selftest/urom.cpp)
    target_link_libraries(softdpu PRIVATE softdpu_urom_ops)
    target_compile_definitions(softdpu PRIVATE SOFTDPU_HAS_UROM)
    add_dependencies(softdpu doca_urom_daemon)
endif()

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
foreach(name softdpu-cc softdpu-c++)
    file(CREATE_LINK softdpu "${PROJECT_BINARY_DIR}/bin/${name}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/bin/${name}" DESTINATION bin)
endforeach()
target_sources(softdpu PRIVATE softdpu/compiler/source_overlay.cpp softdpu/compiler/target_update.cpp)
configure_file(softdpu/compiler/device_ld.sh "${PROJECT_BINARY_DIR}/lib/softdpu/openmp/shim/ld" COPYONLY)
install(PROGRAMS softdpu/compiler/device_ld.sh DESTINATION lib/softdpu/openmp/shim RENAME ld COMPONENT openmp)

add_executable(doca_caps doca_caps/main.cpp)
target_link_libraries(doca_caps PRIVATE softdpu_runtime CLI11::CLI11 doca_common)

softdpu_compile_quickly(softdpu doca_caps)
install(TARGETS softdpu doca_caps RUNTIME DESTINATION bin)

add_subdirectory(flow_dpa_perf)
