softdpu_add_doca_library(doca_comm_channel
    DESCRIPTION "DOCA Comm Channel, the 2.x API"
    HEADERS doca_comm_channel.h
    SOURCES api/comm_channel.cpp peer_table.cpp endpoint.cpp properties.cpp
    REQUIRES doca_common)
