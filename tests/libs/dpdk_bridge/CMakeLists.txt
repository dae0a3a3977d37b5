softdpu_add_test(dpdk_bridge_test SOURCES bridge_test.cpp eal_arguments_test.cpp
    LIBRARIES doca_dpdk_bridge doca_argp PkgConfig::DPDK)
target_compile_definitions(dpdk_bridge_test PRIVATE ALLOW_EXPERIMENTAL_API)
set_target_properties(dpdk_bridge_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)  # DPDK's flags name another CPU.
