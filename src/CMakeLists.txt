add_library(softdpu_headers INTERFACE)
target_include_directories(softdpu_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")

# Our own code may not drop a status unseen.
add_compile_definitions("SOFTDPU_STATUS_ATTRIBUTE=$<$<COMPILE_LANGUAGE:CXX>:[[nodiscard]]>")

add_subdirectory(runtime)
add_subdirectory(libs)
add_subdirectory(releases/doca_2_0)
add_subdirectory(services)
add_subdirectory(tools)

# In the order in which doca_caps prints them.
softdpu_collect_manifests(runtime/device libs/common libs/ec libs/dma libs/comch runtime/core/sync_event libs/flow libs/eth
                          libs/rdma libs/sha libs/compress libs/aes_gcm libs/urom)
