softdpu_add_benchmark(dma SOURCES main.cpp LIBRARIES doca_dma)
target_include_directories(softdpu_bench_dma PRIVATE ..)
