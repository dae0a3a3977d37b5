target_sources(softdpu_runtime PRIVATE
    buf.cpp buf_inventory.cpp buf_pool.cpp clock.cpp context.cpp copy.cpp engine_threads.cpp graph.cpp
    graph_instance.cpp locked_memory.cpp mappings.cpp marks.cpp
    memory_checks.cpp mmap.cpp move_bytes.cpp progress_engine.cpp
    registration.cpp task.cpp task_checks.cpp task_pool.cpp task_probe.cpp task_queue.cpp
    sync_event/event.cpp sync_event/local_word.cpp sync_event/remote_net.cpp sync_event/remote_word.cpp
    sync_event/task.cpp sync_event/word.cpp)

softdpu_add_doca_library(doca_common
    DESCRIPTION "DOCA Core"
    HEADERS doca_buf.h doca_buf_inventory.h doca_buf_pool.h doca_clock.h doca_ctx.h doca_dev.h doca_error.h doca_graph.h
            doca_log.h doca_mmap.h doca_mmap_advise.h doca_pe.h doca_sync_event.h doca_version.h
    SOURCES api/buf.cpp api/buf_inventory.cpp api/buf_pool.cpp api/clock.cpp api/ctx.cpp api/dev.cpp api/error.cpp
            api/graph.cpp api/log.cpp api/mmap.cpp api/mmap_advise.cpp api/pe.cpp api/sync_event.cpp api/version.cpp)

# `softdpu env --side dpu` puts this folder first on the search path.
softdpu_add_pkg_config(doca-common DESCRIPTION "DOCA Core, for the DPU side" SUBDIR dpu
    CFLAGS -DDOCA_ARCH_DPU LIBS -ldoca_common)
