softdpu_add_test(dpdk_bridge_test THREADED LIBRARIES doca_dpdk_bridge doca_argp doca_dma PkgConfig::DPDK SOURCES
    eal_arguments_test.cpp flow_test.cpp hairpin_test.cpp mempool_test.cpp probe_test.cpp receive_test.cpp rig.cpp
    switch_test.cpp transmit_test.cpp)
target_compile_definitions(dpdk_bridge_test PRIVATE ALLOW_EXPERIMENTAL_API)
set_target_properties(dpdk_bridge_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)  # DPDK's flags name another CPU.
softdpu_add_pytest(test_dpdk_programs.py USES doca_dpdk_bridge softdpu_pcap)
