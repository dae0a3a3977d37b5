softdpu_add_benchmark(core SOURCES main.cpp growth.cpp idle.cpp rig.cpp LIBRARIES doca_dma doca_comch doca_rdma)
