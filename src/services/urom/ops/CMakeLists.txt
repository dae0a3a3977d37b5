add_library(softdpu_urom_ops_common STATIC shared_memory.cpp)
target_link_libraries(softdpu_urom_ops_common PUBLIC softdpu_runtime)
target_include_directories(softdpu_urom_ops_common SYSTEM PUBLIC ${UCX_INCLUDE_DIRS})

add_library(softdpu_ops MODULE plugin/am_transport.cpp plugin/collectives.cpp plugin/communicator.cpp plugin/entry.cpp
    plugin/exchange.cpp plugin/group_buffers.cpp plugin/group_rank.cpp plugin/host_memory.cpp plugin/host_ranks.cpp
    plugin/locks.cpp plugin/one_sided.cpp plugin/plugin.cpp plugin/reductions.cpp plugin/staging.cpp)
target_link_libraries(softdpu_ops PRIVATE softdpu_urom_ops_common softdpu_ucx_setup)
target_link_options(softdpu_ops PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map")
set_target_properties(softdpu_ops PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu/urom_plugins" INSTALL_RPATH "$ORIGIN/..")
install(TARGETS softdpu_ops LIBRARY DESTINATION lib/softdpu/urom_plugins)

# The host's library links no UCX, and the selftest needs it.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

add_library(softdpu_urom_ops SHARED host/allocations.cpp host/api.cpp host/group.cpp host/rank_memory.cpp
    host/session.cpp)
target_link_libraries(softdpu_urom_ops PUBLIC doca_urom PRIVATE softdpu_urom_ops_common)
target_link_options(softdpu_urom_ops PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/host/exports.map")
set_target_properties(softdpu_urom_ops PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN;$ORIGIN/softdpu")
add_dependencies(softdpu_urom_ops softdpu_ops)
install(TARGETS softdpu_urom_ops LIBRARY DESTINATION lib)
softdpu_add_pkg_config(softdpu-urom-ops DESCRIPTION "One-sided and collective operations on UROM workers"
    LIBS -lsoftdpu_urom_ops REQUIRES doca_urom)
