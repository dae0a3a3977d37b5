target_sources(softdpu_runtime PRIVATE
    async_progress.cpp channel_probe.cpp connection.cpp connection_set_up.cpp descriptor.cpp directory.cpp
    exported_range.cpp frame.cpp gate.cpp gateway.cpp kernel_copy.cpp listener.cpp memory_client.cpp memory_server.cpp
    poller.cpp remote.cpp route.cpp send_queue.cpp shared_pages.cpp socket.cpp stream.cpp token.cpp transport.cpp
    unmap_watch.cpp
    shm/shm_pipe.cpp tcp/tcp_pipe.cpp)
target_link_libraries(softdpu_runtime PRIVATE ${CMAKE_DL_LIBS})

function(softdpu_add_link_module name source library)
    add_library(softdpu_link_${name} MODULE ${source})
    target_link_libraries(softdpu_link_${name} PRIVATE softdpu_runtime ${library})
    set_target_properties(softdpu_link_${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    install(TARGETS softdpu_link_${name} LIBRARY DESTINATION lib/softdpu)
endfunction()

if(SOFTDPU_TLS)
    softdpu_add_link_module(tls tls/tls_session.cpp PkgConfig::TLS)
endif()
if(SOFTDPU_UCX)
    softdpu_add_link_module(ucx ucx/ucx_pipe.cpp PkgConfig::UCX)
endif()
