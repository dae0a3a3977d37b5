add_executable(urom_probe urom_probe.cpp)
target_link_libraries(urom_probe PRIVATE urom_test_host)
set_target_properties(urom_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
softdpu_add_pytest(test_daemon.py USES urom_probe urom_test_plugin softdpu doca_urom_daemon softdpu_urom_worker)

add_subdirectory(ops)
