add_subdirectory(ops)

add_executable(softdpu_urom_worker worker/domains.cpp worker/main.cpp worker/plugin.cpp worker/station.cpp)
# The UCX layer comes before any plugin's UCX, and libdoca_common before one that a plugin's RPATH names.
target_link_libraries(softdpu_urom_worker PRIVATE
    softdpu_urom_protocol ${CMAKE_DL_LIBS} -Wl,--no-as-needed $<TARGET_NAME_IF_EXISTS:softdpu_ucx_layer> doca_common)
set_target_properties(softdpu_urom_worker PROPERTIES
    OUTPUT_NAME softdpu-urom-worker
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
install(TARGETS softdpu_urom_worker DESTINATION lib/softdpu)

add_executable(doca_urom_daemon
    daemon/catalog.cpp daemon/child.cpp daemon/crew.cpp daemon/main.cpp daemon/options.cpp daemon/reception.cpp)
target_link_libraries(doca_urom_daemon PRIVATE softdpu_urom_protocol CLI11::CLI11 doca_comch)
softdpu_compile_quickly(doca_urom_daemon)
add_dependencies(doca_urom_daemon softdpu_urom_worker)
install(TARGETS doca_urom_daemon RUNTIME DESTINATION bin)
install(FILES "${PROJECT_SOURCE_DIR}/packaging/urom/doca_urom_daemon.service" DESTINATION share/softdpu/urom)
