add_subdirectory(ops)

add_executable(softdpu_urom_worker worker/dispatcher.cpp worker/domain_registry.cpp worker/loaded_plugin.cpp
    worker/main.cpp)
# The UCX layer comes before any plugin's UCX, and libdoca_common before one that a plugin's RPATH names.
target_link_libraries(softdpu_urom_worker PRIVATE
    softdpu_urom_protocol ${CMAKE_DL_LIBS} -Wl,--no-as-needed $<TARGET_NAME_IF_EXISTS:softdpu_ucx_layer> doca_common)
set_target_properties(softdpu_urom_worker PROPERTIES
    OUTPUT_NAME softdpu-urom-worker
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
install(TARGETS softdpu_urom_worker DESTINATION lib/softdpu)

add_executable(doca_urom_daemon daemon/main.cpp daemon/options.cpp daemon/pairing_server.cpp daemon/plugin_registry.cpp
    daemon/worker_manager.cpp daemon/worker_process.cpp)
target_link_libraries(doca_urom_daemon PRIVATE softdpu_urom_protocol CLI11::CLI11 doca_comch)
softdpu_compile_quickly(doca_urom_daemon)
add_dependencies(doca_urom_daemon softdpu_urom_worker)
install(TARGETS doca_urom_daemon RUNTIME DESTINATION bin)
install(FILES "${PROJECT_SOURCE_DIR}/packaging/urom/doca_urom_daemon.service" DESTINATION share/softdpu/urom)
