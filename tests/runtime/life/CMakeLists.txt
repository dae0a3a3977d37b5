# The sanitizers' own runtimes do not survive a fork beside other threads. test_checkers.py has them watch a program.
softdpu_add_test(life_test LIBRARIES doca_comch doca_comm_channel doca_dma doca_rdma SOURCES
    ../../libs/comch/ends.cpp exit_test.cpp fork_test.cpp memory_test.cpp process.cpp shortage_test.cpp waiting_test.cpp)
softdpu_add_pytest(test_checkers.py EXTENDED)
