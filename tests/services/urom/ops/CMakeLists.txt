set(new_ucx "${PROJECT_SOURCE_DIR}/.deps/ucx/lib")
if(NOT EXISTS "${new_ucx}/libucp.so")
    set(new_ucx "")
endif()

softdpu_add_test(urom_ops_test LIBRARIES softdpu_urom_ops urom_test_host SOURCES
    command_test.cpp fault_test.cpp group_test.cpp one_sided_test.cpp ranks.cpp subgroup_test.cpp)
target_compile_definitions(urom_ops_test PRIVATE "SOFTDPU_NEW_UCX=\"${new_ucx}\"")

if(NOT TARGET softdpu_mpi_oob)
    message(FATAL_ERROR "The UROM tests need libopenmpi-dev and openmpi-bin")
endif()
add_executable(against_mpi against_mpi.cpp)
target_link_libraries(against_mpi PRIVATE softdpu_mpi_oob)
set_target_properties(against_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_urom_library.py USES softdpu_urom_ops softdpu_ops doca_urom_daemon softdpu_urom_worker)
softdpu_add_pytest(test_urom_mpi.py SANITIZED ENVIRONMENT "SOFTDPU_TEST_NEW_UCX=${new_ucx}"
    USES against_mpi softdpu_urom_demo softdpu doca_urom_daemon softdpu_urom_worker softdpu_ops softdpu_ucx_layer)
if(TEST test_urom_mpi)
    # Waiting ranks spin and yield, so any other busy process slows them many times over.
    set_tests_properties(test_urom_mpi PROPERTIES RUN_SERIAL ON)
endif()
