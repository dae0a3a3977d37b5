softdpu_add_benchmark(comch SOURCES main.cpp ours.cpp process.cpp sockets.cpp ucx_perftest.cpp LIBRARIES doca_comch)
