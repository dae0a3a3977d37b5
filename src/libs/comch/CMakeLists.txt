softdpu_add_doca_library(doca_comch
    DESCRIPTION "DOCA Comch"
    HEADERS doca_comch.h doca_comch_consumer.h doca_comch_msgq.h doca_comch_producer.h
    SOURCES api/accelerators.cpp api/comch.cpp
            client.cpp connection.cpp consumer.cpp producer.cpp server.cpp data_path.cpp control_endpoint.cpp
    REQUIRES doca_common)
