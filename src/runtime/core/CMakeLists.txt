target_sources(softdpu_runtime PRIVATE
    graph/graph.cpp graph/graph_instance.cpp
    memory/buf.cpp memory/buf_inventory.cpp memory/buf_pool.cpp memory/copy.cpp memory/locked_memory.cpp
    memory/mappings.cpp memory/marks.cpp memory/mmap.cpp memory/registration.cpp
    sync_event/event.cpp sync_event/local_word.cpp sync_event/remote_net.cpp sync_event/remote_word.cpp
    sync_event/task.cpp sync_event/word.cpp
    task/context.cpp task/engine_threads.cpp task/memory_checks.cpp task/progress_engine.cpp task/task.cpp
    task/task_checks.cpp task/task_pool.cpp task/task_probe.cpp task/task_queue.cpp)
