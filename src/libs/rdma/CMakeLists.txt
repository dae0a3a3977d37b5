softdpu_add_doca_library(doca_rdma
    DESCRIPTION "DOCA RDMA"
    HEADERS doca_rdma.h
    SOURCES adapter.cpp address.cpp connection.cpp rdma.cpp traffic.cpp work.cpp
            api/connection.cpp api/rdma.cpp api/tasks.cpp
    REQUIRES doca_common)
