add_executable(golden_parity golden_parity.cpp)
target_link_libraries(golden_parity PRIVATE softdpu_test_support doca_erasure_coding)
set_target_properties(golden_parity PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_abi.py test_absent.py)
# The headers decide the exports, and the programs' sources their flags.
softdpu_add_pytest(test_released.py USES golden_parity "${PROJECT_SOURCE_DIR}/src/services")
