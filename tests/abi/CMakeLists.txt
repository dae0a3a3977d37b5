add_executable(golden_parity golden_parity.cpp)
target_link_libraries(golden_parity PRIVATE softdpu_test_support doca_erasure_coding)
set_target_properties(golden_parity PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_abi.py test_absent.py test_released.py)
