softdpu_add_doca_library(doca_rdma
    DESCRIPTION "DOCA RDMA"
    HEADERS doca_rdma.h
    SOURCES receive_queue.cpp soft_hca.cpp address.cpp queue_pair.cpp rdma.cpp queue_pair_transport.cpp work_request.cpp
            api/connection.cpp api/rdma.cpp api/tasks.cpp
    REQUIRES doca_common)
