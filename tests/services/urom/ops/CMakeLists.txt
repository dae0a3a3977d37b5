set(new_ucx "${PROJECT_SOURCE_DIR}/.deps/ucx/lib")
if(NOT EXISTS "${new_ucx}/libucp.so")
    set(new_ucx "")
endif()

softdpu_add_test(urom_ops_test LIBRARIES softdpu_urom_ops urom_test_host SOURCES
    command_test.cpp fault_test.cpp group_test.cpp one_sided_test.cpp ranks.cpp)
target_compile_definitions(urom_ops_test PRIVATE "SOFTDPU_NEW_UCX=\"${new_ucx}\"")

if(NOT TARGET softdpu_mpi)
    message(FATAL_ERROR "The UROM tests need libopenmpi-dev and openmpi-bin")
endif()
add_executable(against_mpi against_mpi.cpp)
target_link_libraries(against_mpi PRIVATE softdpu_mpi)
set_target_properties(against_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

softdpu_add_pytest(test_urom_library.py)
# This one only starts built programs, so it also runs under AddressSanitizer.
if(NOT SOFTDPU_SANITIZE STREQUAL "thread")
    find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
    add_test(NAME test_urom_mpi COMMAND "${PYTEST}" -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/test_urom_mpi.py")
    set_tests_properties(test_urom_mpi PROPERTIES ENVIRONMENT
        "SOFTDPU_TEST_BUILD=${PROJECT_BINARY_DIR};SOFTDPU_TEST_NEW_UCX=${new_ucx};PYTHONDONTWRITEBYTECODE=1")
endif()
