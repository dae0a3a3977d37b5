softdpu_add_benchmark(flow SOURCES main.cpp ours.cpp peer.cpp tap.cpp workload.cpp LIBRARIES doca_flow PkgConfig::DPDK)
