# SPDX-License-Identifier: Apache-2.0
add_library(softdpu_ec_kernels STATIC registry.cpp scalar.cpp)
target_include_directories(softdpu_ec_kernels PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/../..")
target_compile_features(softdpu_ec_kernels PUBLIC cxx_std_20)
set_target_properties(softdpu_ec_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
