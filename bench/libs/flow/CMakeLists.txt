softdpu_add_benchmark(flow SOURCES actions.cpp main.cpp ours.cpp peer.cpp peer_acl.cpp workload.cpp
    LIBRARIES doca_flow PkgConfig::DPDK)
