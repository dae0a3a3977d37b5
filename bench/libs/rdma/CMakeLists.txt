softdpu_add_benchmark(rdma SOURCES main.cpp ../comch/process.cpp ../comch/ucx_perftest.cpp LIBRARIES doca_rdma doca_dma)
