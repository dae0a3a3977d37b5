foreach(host urom_probe urom_script)
    add_executable(${host} ${host}.cpp)
    target_link_libraries(${host} PRIVATE urom_test_host)
    set_target_properties(${host} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endforeach()
softdpu_add_pytest(test_daemon.py USES urom_probe urom_test_plugin softdpu doca_urom_daemon softdpu_urom_worker)
softdpu_add_pytest(test_urom_counters.py test_urom_faults.py test_urom_shared.py
    USES urom_script urom_test_plugin urom_test_hooked_plugin doca_urom_daemon softdpu_urom_worker softdpu_http)

add_subdirectory(ops)
if(NOT SOFTDPU_SANITIZE)
    add_subdirectory(mpi)
endif()
