# SPDX-License-Identifier: Apache-2.0
set(kernel_test_sources cache_model_test.cpp galois_test.cpp kernel_test.cpp plan_test.cpp)
list(TRANSFORM kernel_test_sources PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
