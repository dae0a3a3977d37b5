softdpu_add_benchmark(comch SOURCES main.cpp node.cpp ours.cpp process.cpp sockets.cpp ucx_perftest.cpp
    LIBRARIES doca_comch)
