add_executable(flow_inspected inspected.c)
target_link_libraries(flow_inspected PRIVATE doca_flow)
set_target_properties(flow_inspected PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
softdpu_add_pytest(test_flow_inspect.py USES flow_inspected softdpu)
