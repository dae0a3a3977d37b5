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

add_library(ucx_layer_suite OBJECT handle_test.cpp key_test.cpp request_test.cpp rig.cpp)
target_include_directories(ucx_layer_suite PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_include_directories(ucx_layer_suite SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(ucx_layer_suite PUBLIC softdpu_test_support)

function(softdpu_add_ucx_layer_test name ucx)
    add_executable(${name} ucp_side.cpp)
    target_link_libraries(${name} PRIVATE ucx_layer_suite softdpu_ucx_layer ${ucx} ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    add_dependencies(${name} softdpu_link_ucx)
    if(NOT SOFTDPU_SANITIZE STREQUAL "thread")
        gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES TEST_PREFIX ${name}.)
    endif()
endfunction()

softdpu_add_ucx_layer_test(ucx_layer_test PkgConfig::UCX)
if(has_new_ucx)
    softdpu_add_ucx_layer_test(ucx_layer_new_ucx_test new_ucx)
endif()
