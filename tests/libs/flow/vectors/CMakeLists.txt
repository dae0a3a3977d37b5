add_executable(flow_rewriter rewriter.c)
target_link_libraries(flow_rewriter PRIVATE doca_flow)
set_target_properties(flow_rewriter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_run_vectors.py USES flow_rewriter softdpu_pcap)
