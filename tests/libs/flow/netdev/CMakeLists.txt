if(SOFTDPU_PCAP)
    softdpu_add_test(flow_wire_test LABELS threaded LIBRARIES doca_flow SOURCES capture_test.cpp)
    softdpu_add_pytest(test_flow_ports.py)
endif()
