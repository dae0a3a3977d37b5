if(SOFTDPU_PCAP)
    softdpu_add_test(flow_netdev_test THREADED LIBRARIES doca_flow SOURCES capture_test.cpp)
    softdpu_add_pytest(test_flow_captures.py test_flow_ports.py USES softdpu_flow_firewall softdpu_pcap softdpu)
endif()
