# Everything but the command line, the records and the printing. The benchmark links it too.
add_library(flow_dpa_perf_core STATIC
    devices.cpp pipeline.cpp self_test.cpp table_check.cpp traffic.cpp workers.cpp workload.cpp)
target_link_libraries(flow_dpa_perf_core PUBLIC softdpu_runtime doca_common doca_flow doca_flow_dpa_provider)

add_executable(doca_flow_dpa_perf main.cpp output_file.cpp record.cpp report.cpp)
target_link_libraries(doca_flow_dpa_perf PRIVATE flow_dpa_perf_core softdpu_runtime CLI11::CLI11)
softdpu_compile_quickly(doca_flow_dpa_perf)
install(TARGETS doca_flow_dpa_perf RUNTIME DESTINATION bin)
