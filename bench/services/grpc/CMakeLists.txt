softdpu_add_benchmark(grpc SOURCES main.cpp LIBRARIES softdpu_grpc_server proto_doca_grpc_orchestrator proto_doca_flow
    proto_flow_rules)
target_compile_definitions(softdpu_bench_grpc PRIVATE "PYTHON_CLIENT=\"${CMAKE_CURRENT_SOURCE_DIR}/client.py\"")
add_dependencies(softdpu_bench_grpc softdpu doca_grpc doca_flow_grpc softdpu_grpc_example)
