target_sources(softdpu_runtime PRIVATE
    channel/channel_probe.cpp channel/frame.cpp channel/listener.cpp channel/send_queue.cpp
    channel/transport_channel.cpp channel/transport_channel_set_up.cpp
    memory/descriptor.cpp memory/direct_access.cpp memory/exported_range.cpp memory/kernel_copy.cpp
    memory/exporter_session.cpp memory/lifeline.cpp memory/mapped_import.cpp memory/memory_client.cpp
    memory/memory_server.cpp memory/peer_file.cpp memory/restartable_copy.cpp memory/unmap_watch.cpp
    net/socket.cpp net/stream.cpp
    node/directory.cpp node/gateway.cpp node/remote.cpp node/route.cpp node/token.cpp
    progress/async_progress.cpp progress/poller.cpp
    transport/shm_transport.cpp transport/tcp_transport.cpp transport/transport.cpp transport/wake_flag.cpp)
target_link_libraries(softdpu_runtime PRIVATE ${CMAKE_DL_LIBS})

function(softdpu_add_link_module name source library)
    add_library(softdpu_link_${name} MODULE ${source})
    target_link_libraries(softdpu_link_${name} PRIVATE softdpu_runtime ${library})
    set_target_properties(softdpu_link_${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    install(TARGETS softdpu_link_${name} LIBRARY DESTINATION lib/softdpu)
endfunction()

if(SOFTDPU_TLS)
    softdpu_add_link_module(tls net/tls_session.cpp PkgConfig::TLS)
endif()
if(SOFTDPU_UCX OR SOFTDPU_UROM)
    add_library(softdpu_ucx_setup STATIC ucx/ucx_setup.cpp)
    target_link_libraries(softdpu_ucx_setup PUBLIC softdpu_runtime PkgConfig::UCX)
endif()
if(SOFTDPU_UCX)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ucx)
    softdpu_add_link_module(ucx ucx/ucx_transport.cpp softdpu_ucx_setup)
endif()
