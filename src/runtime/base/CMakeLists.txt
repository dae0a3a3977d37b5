target_sources(softdpu_runtime PRIVATE
    api.cpp application_log.cpp file_descriptor.cpp json_file.cpp last_error.cpp life_cycle.cpp log.cpp log_backend.cpp
    mutex.cpp private_descriptor.cpp process.cpp run_clock.cpp settings.cpp status.cpp subprocess.cpp text.cpp
    module.cpp rcu.cpp text_file.cpp thread.cpp socket_address.cpp vma.cpp)
