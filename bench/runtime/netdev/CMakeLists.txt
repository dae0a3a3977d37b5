softdpu_add_benchmark(netdev SOURCES main.cpp network.cpp traffic.cpp LIBRARIES softdpu_runtime)
target_compile_definitions(softdpu_bench_netdev PRIVATE "SOFTDPU_FIREWALL=\"$<TARGET_FILE:softdpu_flow_firewall>\"")
add_dependencies(softdpu_bench_netdev softdpu_flow_firewall)
