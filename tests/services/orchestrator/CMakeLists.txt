if(SOFTDPU_GRPC)
    softdpu_add_pytest(test_grpc_config.py test_grpc_daemon.py test_grpc_admission.py test_flow_grpc.py
        test_flow_grpc_batches.py test_flow_grpc_switch.py
        USES doca_grpc doca_flow_grpc softdpu_grpc_example softdpu_keeper softdpu_grpc_guard softdpu_pcap softdpu)
endif()
# Without sanitizers, test_flow_grpc.py sends random requests through gRPC.
if(SOFTDPU_SANITIZE MATCHES address)
    softdpu_add_test(flow_translator_test SOURCES flow_translator_test.cpp LIBRARIES softdpu_flow_translator
        ENVIRONMENT SOFTDPU_CHECK=off)
endif()
