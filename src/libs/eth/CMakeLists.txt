softdpu_add_doca_library(doca_eth
    DESCRIPTION "DOCA Ethernet"
    HEADERS doca_eth_rxq.h doca_eth_rxq_cpu_data_path.h doca_eth_txq.h doca_eth_txq_cpu_data_path.h
    SOURCES api/rxq.cpp api/rxq_cpu_data_path.cpp api/txq.cpp api/txq_cpu_data_path.cpp
            mempool.cpp notifier.cpp queue.cpp receive_ring.cpp rxq.cpp transmitter.cpp txq.cpp
    REQUIRES doca_common)
