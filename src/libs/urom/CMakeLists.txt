add_library(softdpu_urom_protocol STATIC protocol/connection.cpp protocol/daemon_lookup.cpp
    protocol/domain_table.cpp protocol/message.cpp protocol/shared_socket.cpp)
target_link_libraries(softdpu_urom_protocol PUBLIC softdpu_runtime)
# The public headers take two types from UCX's. Nothing here links UCX.
target_include_directories(softdpu_urom_protocol SYSTEM PUBLIC ${UCX_INCLUDE_DIRS})

# HEAVY, because it brings the UCX layer, which has no business in other programs.
softdpu_add_doca_library(doca_urom HEAVY
    DESCRIPTION "DOCA UROM"
    HEADERS doca_urom.h softdpu/urom.h
    SOURCES api/urom.cpp command_task.cpp daemon_client.cpp domain.cpp service.cpp worker.cpp
    REQUIRES doca_common doca_comch
    LIBRARIES softdpu_urom_protocol)
target_include_directories(doca_urom SYSTEM INTERFACE ${UCX_INCLUDE_DIRS})

add_subdirectory(ucx_layer)
# The loader puts an auxiliary filter in front of the library that names it, and so in front of a libucp that follows on
# the link line. As a dependency the layer would come after all of the program's own.
# The option is in a file, to keep its $ from the shell.
set(filter "${CMAKE_CURRENT_BINARY_DIR}/filter.rsp")
file(GENERATE OUTPUT "${filter}" CONTENT "--auxiliary=$ORIGIN/softdpu/libsoftdpu_ucx_layer.so\n")
target_link_options(doca_urom PRIVATE "-Wl,@${filter}")
add_dependencies(doca_urom softdpu_ucx_layer)
