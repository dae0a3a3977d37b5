softdpu_add_benchmark(comch LIBRARIES doca_comch
    SOURCES ends.cpp main.cpp node.cpp process.cpp round_trips.cpp set_up.cpp sockets.cpp streams.cpp ucx_perftest.cpp)
