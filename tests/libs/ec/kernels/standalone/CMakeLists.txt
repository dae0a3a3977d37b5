# SPDX-License-Identifier: Apache-2.0
# The kernels and their tests alone, for builds with another compiler or other options than the main one.
cmake_minimum_required(VERSION 3.25)
project(softdpu_ec_kernels_standalone LANGUAGES C CXX)
enable_testing()

if(CMAKE_CROSSCOMPILING)
    set(GOOGLETEST_SOURCE_DIR /usr/src/googletest CACHE PATH "GoogleTest's sources (Debian: googletest)")
    set(BUILD_GMOCK OFF CACHE BOOL "")
    add_subdirectory("${GOOGLETEST_SOURCE_DIR}" googletest EXCLUDE_FROM_ALL SYSTEM)
else()
    find_package(GTest REQUIRED)
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
add_subdirectory(../../../../../src/libs/ec/kernels kernels)
add_subdirectory(../../../../../src/libs/ec/plan plan)
target_compile_options(softdpu_ec_kernels PRIVATE -O2)
target_compile_options(softdpu_ec_plan PRIVATE -O1)

include(../sources.cmake)
add_executable(kernels_test ${kernel_test_sources})
target_link_libraries(kernels_test PRIVATE softdpu_ec_plan GTest::gtest_main)
target_compile_options(kernels_test PRIVATE -Og)
target_compile_definitions(kernels_test PRIVATE
    EXPECT_SHUFFLE_KERNELS=$<BOOL:${SOFTDPU_EC_SHUFFLE_KERNELS}> $<$<BOOL:${CMAKE_CROSSCOMPILING}>:REQUIRE_NEON>)
add_test(NAME kernels COMMAND kernels_test)

if(NOT SOFTDPU_EC_SHUFFLE_KERNELS)
    add_test(NAME no_shuffle_code COMMAND "${CMAKE_NM}" --demangle $<TARGET_FILE:softdpu_ec_kernels>)
    set_tests_properties(no_shuffle_code PROPERTIES FAIL_REGULAR_EXPRESSION "nibble;k(Avx2|Avx512|Neon)Kernel")
endif()

option(EMULATE_X86 "Replace the x86 intrinsics by loops, and take every x86 kernel as supported" OFF)
if(EMULATE_X86)
    set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/../../../../../src/libs/ec/kernels")
    foreach(name avx512_gfni avx2_gfni avx512 avx2)
        set_property(SOURCE "${kernels}/${name}.cpp" TARGET_DIRECTORY softdpu_ec_kernels
            PROPERTY COMPILE_OPTIONS -O0 "-I${CMAKE_CURRENT_SOURCE_DIR}/../emulated")
    endforeach()
    set_property(SOURCE "${kernels}/registry.cpp" TARGET_DIRECTORY softdpu_ec_kernels
        PROPERTY COMPILE_OPTIONS "-D__builtin_cpu_supports(feature)=1")
    set_property(SOURCE "${kernels}/../plan/cache_model.cpp" TARGET_DIRECTORY softdpu_ec_plan
        PROPERTY COMPILE_OPTIONS "-D__builtin_cpu_is(maker)=0")
endif()
