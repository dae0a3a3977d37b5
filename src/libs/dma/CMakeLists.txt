softdpu_add_doca_library(doca_dma
    DESCRIPTION "DOCA DMA"
    HEADERS doca_dma.h
    SOURCES api/dma.cpp dma.cpp
    REQUIRES doca_common)
