# It takes UCX's headers and not its libraries: the program or the plugin brings those.
# It must have no thread-local data, or glibc's ldd fails on libdoca_urom, whose filter it is.
add_library(softdpu_ucx_layer SHARED api/blocking_calls.cpp api/memory_calls.cpp api/older_calls.cpp
    api/request_calls.cpp api/transfer_calls.cpp api/worker_calls.cpp boundary.cpp endpoint.cpp fence_queue.cpp
    held_request.cpp key.cpp link_order.cpp memory.cpp one_sided.cpp packed.cpp remote_region.cpp request.cpp staging.cpp
    worker.cpp)
target_include_directories(softdpu_ucx_layer SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(softdpu_ucx_layer PRIVATE softdpu_runtime ${CMAKE_DL_LIBS})
# libucp's older calls pass callbacks that take fewer arguments than their type says, and UCX calls them so too.
target_compile_options(softdpu_ucx_layer PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
# The layer builds some of its calls on others, which must be its own even if libucp comes first.
target_link_options(softdpu_ucx_layer PRIVATE -Wl,-Bsymbolic-functions
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" -Wl,-z,nodelete)
set_target_properties(softdpu_ucx_layer PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    UNITY_BUILD_BATCH_SIZE 0
    INSTALL_RPATH "$ORIGIN")
install(TARGETS softdpu_ucx_layer LIBRARY DESTINATION lib/softdpu COMPONENT ucx)
