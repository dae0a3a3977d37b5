target_sources(softdpu_runtime PRIVATE
    graph/dag.cpp graph/graph.cpp graph/order_list.cpp
    memory/buf.cpp memory/buf_inventory.cpp memory/buf_pool.cpp memory/copy.cpp
    memory/mapping_tracker.cpp memory/mmap.cpp memory/registration.cpp
    sync_event/event.cpp sync_event/local_value.cpp sync_event/remote_value.cpp sync_event/value.cpp
    sync_event/wait_set.cpp
    task/context.cpp task/engine_threads.cpp task/memory_checks.cpp task/progress_engine.cpp task/task.cpp
    task/task_batch.cpp task/task_checks.cpp task/task_pool.cpp task/task_probe.cpp task/task_queue.cpp)
