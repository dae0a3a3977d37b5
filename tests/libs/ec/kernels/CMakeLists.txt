# SPDX-License-Identifier: Apache-2.0
include(sources.cmake)
softdpu_add_test(ec_kernels_test SOURCES ${kernel_test_sources} LIBRARIES softdpu_ec_plan)
set_property(SOURCE kernel_test.cpp PROPERTY
    COMPILE_DEFINITIONS EXPECT_SHUFFLE_KERNELS=$<BOOL:${SOFTDPU_EC_SHUFFLE_KERNELS}>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND NOT SOFTDPU_SANITIZE STREQUAL "thread")
    add_test(NAME ec_kernels_share_no_wide_code
        COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:softdpu_ec_kernels>"
                -P "${CMAKE_CURRENT_SOURCE_DIR}/check_no_shared_code.cmake")
endif()

# A test that builds standalone/ with the CMake arguments that follow, and runs its tests.
function(softdpu_add_kernel_build_test name)
    add_test(NAME ${name}
        COMMAND "${CMAKE_CTEST_COMMAND}"
                --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/standalone" "${CMAKE_CURRENT_BINARY_DIR}/${name}"
                --build-generator "${CMAKE_GENERATOR}" --build-noclean
                --build-options "-DCMAKE_COMPILE_WARNING_AS_ERROR=${SOFTDPU_WERROR}" ${ARGN}
                --test-command "${CMAKE_CTEST_COMMAND}" --output-on-failure --no-tests=error)
    set_tests_properties(${name} PROPERTIES COST 10)
endfunction()

if(SOFTDPU_EXTENDED_TESTS)
    softdpu_add_kernel_build_test(ec_kernels_without_shuffles
        "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" -DSOFTDPU_EC_SHUFFLE_KERNELS=OFF)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
        softdpu_add_kernel_build_test(ec_kernels_with_emulated_x86
            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" -DEMULATE_X86=ON)
    endif()
    softdpu_add_kernel_build_test(ec_kernels_on_aarch64
        "-DCMAKE_TOOLCHAIN_FILE=${PROJECT_SOURCE_DIR}/cmake/aarch64-linux-gnu.cmake")
endif()
