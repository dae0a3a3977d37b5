softdpu_add_benchmark(eth SOURCES main.cpp LIBRARIES doca_eth doca_flow)
