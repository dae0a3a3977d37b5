softdpu_add_doca_library(doca_common
    DESCRIPTION "DOCA Core"
    HEADERS doca_buf.h doca_buf_inventory.h doca_buf_pool.h doca_clock.h doca_ctx.h doca_dev.h doca_error.h doca_graph.h
            doca_log.h doca_mmap.h doca_mmap_advise.h doca_pe.h doca_sync_event.h doca_version.h softdpu/error.h
    SOURCES api/buf.cpp api/buf_inventory.cpp api/buf_pool.cpp api/clock.cpp api/ctx.cpp api/dev.cpp api/error.cpp
            api/graph.cpp api/log.cpp api/mmap.cpp api/mmap_advise.cpp api/pe.cpp api/sync_event.cpp api/version.cpp)

# `softdpu env --side dpu` puts this folder first on the search path.
softdpu_add_pkg_config(doca-common DESCRIPTION "DOCA Core, for the DPU side" SUBDIR dpu
    CFLAGS -DDOCA_ARCH_DPU LIBS -ldoca_common)
