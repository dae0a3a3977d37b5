softdpu_add_benchmark(dma SOURCES main.cpp LIBRARIES doca_dma)
