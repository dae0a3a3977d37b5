softdpu_add_test(argp_test SOURCES argp_test.cpp LIBRARIES doca_argp)
