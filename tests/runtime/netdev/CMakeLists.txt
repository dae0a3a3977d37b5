if(SOFTDPU_PCAP)
    softdpu_add_test(flow_netdev_test THREADED LIBRARIES doca_flow SOURCES capture_test.cpp)
    softdpu_add_test(netdev_test THREADED LIBRARIES softdpu_runtime rapidcheck
        SOURCES accounting_test.cpp life_cycle_test.cpp offload_test.cpp replay_test.cpp)
    add_dependencies(flow_netdev_test softdpu_pcap)
    add_dependencies(netdev_test softdpu_pcap)
    softdpu_add_pytest(test_flow_captures.py test_flow_ports.py USES softdpu_flow_firewall softdpu_pcap softdpu)
endif()
