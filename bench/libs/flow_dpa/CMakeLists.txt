softdpu_add_benchmark(flow_dpa SOURCES main.cpp ../flow/peer.cpp ../flow/workload.cpp
    LIBRARIES flow_dpa_perf_core PkgConfig::DPDK)
