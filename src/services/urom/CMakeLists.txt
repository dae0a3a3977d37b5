add_subdirectory(ops)

add_library(softdpu_urom_counters STATIC counter_page.cpp counters.cpp)
target_link_libraries(softdpu_urom_counters PUBLIC softdpu_urom_protocol)

add_executable(softdpu_urom_worker worker/command_meter.cpp worker/dispatcher.cpp worker/domain_registry.cpp
    worker/loaded_plugin.cpp worker/main.cpp)
# The UCX layer comes before any plugin's UCX, and libdoca_common before one that a plugin's RPATH names.
target_link_libraries(softdpu_urom_worker PRIVATE
    softdpu_urom_counters ${CMAKE_DL_LIBS} -Wl,--no-as-needed $<TARGET_NAME_IF_EXISTS:softdpu_ucx_layer> doca_common)
set_target_properties(softdpu_urom_worker PROPERTIES
    OUTPUT_NAME softdpu-urom-worker
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
install(TARGETS softdpu_urom_worker DESTINATION lib/softdpu)

add_executable(doca_urom_daemon
    daemon/counter_records.cpp daemon/main.cpp daemon/metrics.cpp daemon/node_daemon.cpp daemon/options.cpp
    daemon/pairing_server.cpp daemon/plugin_registry.cpp daemon/representors.cpp daemon/worker_manager.cpp
    daemon/worker_process.cpp
    shared/credentials.cpp shared/group_listener.cpp shared/shared_daemon.cpp shared/user_daemon.cpp)
target_link_libraries(doca_urom_daemon PRIVATE softdpu_urom_counters CLI11::CLI11 doca_comch ${CMAKE_DL_LIBS})
softdpu_compile_quickly(doca_urom_daemon)
add_dependencies(doca_urom_daemon softdpu_urom_worker)
install(TARGETS doca_urom_daemon RUNTIME DESTINATION bin)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/packaging/urom" DESTINATION share/softdpu)

if(SOFTDPU_METRICS)
    add_library(softdpu_http MODULE daemon/http_server.cpp)
    target_link_libraries(softdpu_http PRIVATE softdpu_runtime PkgConfig::HTTP)
    set_target_properties(softdpu_http PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
    add_dependencies(doca_urom_daemon softdpu_http)
    install(TARGETS softdpu_http LIBRARY DESTINATION lib/softdpu)
endif()

add_subdirectory(mpi)
