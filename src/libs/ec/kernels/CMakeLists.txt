# SPDX-License-Identifier: Apache-2.0
option(SOFTDPU_EC_SHUFFLE_KERNELS "Build the table-shuffle erasure coding kernels (avx512, avx2, neon)" ON)

add_library(softdpu_ec_kernels STATIC bit_matrix.cpp registry.cpp scalar.cpp)
cmake_path(SET source_root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../../..")
target_include_directories(softdpu_ec_kernels PUBLIC "${source_root}")
target_compile_features(softdpu_ec_kernels PUBLIC cxx_std_20)
set_target_properties(softdpu_ec_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Adds NAME.cpp, the only file compiled with the instruction set flags that follow, and lists it in registry.cpp.
function(softdpu_add_ec_kernel name)
    target_sources(softdpu_ec_kernels PRIVATE ${name}.cpp)
    # Describing the variables of the unrolled loops would double the compile time; -g1 keeps the line numbers.
    set_property(SOURCE ${name}.cpp PROPERTY COMPILE_OPTIONS ${ARGN} $<$<CONFIG:RelWithDebInfo>:-g1>)
    string(TOUPPER ${name} upper_name)
    set_property(SOURCE registry.cpp APPEND PROPERTY COMPILE_DEFINITIONS SOFTDPU_EC_HAVE_${upper_name})
endfunction()

if(SOFTDPU_EC_SHUFFLE_KERNELS)
    target_sources(softdpu_ec_kernels PRIVATE nibble_tables.cpp)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    softdpu_add_ec_kernel(avx512_gfni -mavx512f -mavx512bw -mgfni)
    softdpu_add_ec_kernel(avx2_gfni -mavx2 -mgfni)
    if(SOFTDPU_EC_SHUFFLE_KERNELS)
        softdpu_add_ec_kernel(avx512 -mavx512f -mavx512bw)
        softdpu_add_ec_kernel(avx2 -mavx2)
    endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND SOFTDPU_EC_SHUFFLE_KERNELS)
    softdpu_add_ec_kernel(neon)
endif()
