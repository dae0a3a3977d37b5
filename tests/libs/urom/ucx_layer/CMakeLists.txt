# The suite runs on the system's UCX, and again on a recent one. ucp_side.cpp is compiled with each one's own headers, so
# the second run also checks what the layer assumes of the API that Debian's headers lack.
set(SOFTDPU_NEW_UCX_ROOT "${PROJECT_SOURCE_DIR}/.deps/ucx" CACHE PATH "A UCX of 1.15 or later, for the UCX layer's tests")
set(has_new_ucx OFF)
if(EXISTS "${SOFTDPU_NEW_UCX_ROOT}/lib/libucp.so")
    set(has_new_ucx ON)
    add_library(new_ucx INTERFACE)
    target_include_directories(new_ucx SYSTEM INTERFACE "${SOFTDPU_NEW_UCX_ROOT}/include")
    target_link_libraries(new_ucx INTERFACE
        "${SOFTDPU_NEW_UCX_ROOT}/lib/libucp.so" "${SOFTDPU_NEW_UCX_ROOT}/lib/libucs.so")
endif()
add_feature_info(new-ucx has_new_ucx "the UCX layer's tests on a recent UCX (conda-forge: ucx)")

add_library(ucx_layer_suite OBJECT handle_test.cpp key_test.cpp node_test.cpp order_test.cpp request_test.cpp rig.cpp)
target_include_directories(ucx_layer_suite PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_include_directories(ucx_layer_suite SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(ucx_layer_suite PUBLIC softdpu_test_support)

function(softdpu_add_ucx_layer_test name ucx)
    softdpu_add_test(${name} PREFIX ${name}. ${ARGN} SOURCES ucp_side.cpp
        LIBRARIES ucx_layer_suite softdpu_ucx_layer ${ucx} ${CMAKE_DL_LIBS})
endfunction()

softdpu_add_ucx_layer_test(ucx_layer_test PkgConfig::UCX)
if(has_new_ucx)
    # UCX 1.22 takes 0.4 s to hook the memory calls of each process.
    softdpu_add_ucx_layer_test(ucx_layer_new_ucx_test new_ucx ENVIRONMENT UCX_MEM_EVENTS=n)
endif()

# A host and a plugin that do not name the layer, on the most recent UCX at hand.
set(best_ucx $<IF:$<BOOL:${has_new_ucx}>,new_ucx,PkgConfig::UCX>)
add_library(urom_courier_plugin MODULE courier_plugin.cpp ucp_side.cpp)
target_include_directories(urom_courier_plugin PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(urom_courier_plugin PRIVATE -Wl,--no-as-needed doca_urom ${best_ucx})
set_target_properties(urom_courier_plugin PROPERTIES
    PREFIX "" OUTPUT_NAME courier LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/plugins")

softdpu_add_test(ucx_layer_daemon_test SOURCES daemon_test.cpp ucp_side.cpp LIBRARIES urom_test_daemon doca_urom ${best_ucx})
if(NOT has_new_ucx)
    target_link_libraries(ucx_layer_daemon_test PRIVATE softdpu_ucx_layer)  # Only there can the linker find ucp_memh_pack.
endif()
target_include_directories(ucx_layer_daemon_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(ucx_layer_daemon_test PRIVATE "COURIER_FOLDER=\"$<TARGET_FILE_DIR:urom_courier_plugin>\"")
add_dependencies(ucx_layer_daemon_test urom_courier_plugin softdpu_link_ucx)

add_executable(ucx_layer_allreduce allreduce.cpp ucp_side.cpp)
target_include_directories(ucx_layer_allreduce PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ucx_layer_allreduce PRIVATE softdpu_ucx_layer ${best_ucx} doca_common)
set_target_properties(ucx_layer_allreduce PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_ucx_layer.py USES ucx_layer_test ucx_layer_allreduce doca_urom softdpu)
