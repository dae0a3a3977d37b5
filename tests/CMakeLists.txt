find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the product, so they are compiled for a quick build.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Og)
else()
    add_compile_options(-O0)
endif()

add_library(softdpu_test_support STATIC support/allocations.cpp support/doca.cpp support/peer.cpp
                                        support/scratch.cpp)
target_include_directories(softdpu_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(softdpu_test_support PUBLIC doca_common GTest::gmock GTest::gtest_main Threads::Threads)
target_compile_definitions(softdpu_test_support PRIVATE SOFTDPU_HAS_UCX=$<BOOL:${SOFTDPU_UCX}>)
if(SOFTDPU_SANITIZE)
    target_compile_definitions(softdpu_test_support PRIVATE SOFTDPU_SANITIZED)
endif()

add_custom_target(threaded_tests)
add_custom_target(core_tests)

# Only the plain build has the tests that drive whole programs, or that make builds of their own.
if(SOFTDPU_SANITIZE OR SOFTDPU_CORE_TESTS_ONLY)
    set(unit_tests_only ON)
endif()

# softdpu_add_test(NAME SOURCES ... [LIBRARIES ...] [LABELS threaded])
# Each case runs in a process of its own. The label `threaded` also runs the program under ThreadSanitizer.
function(softdpu_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABELS" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE softdpu_test_support ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    add_dependencies(core_tests ${name})
    if(arg_LABELS STREQUAL "threaded")
        add_dependencies(threaded_tests ${name})
        set(labels LABELS threaded)
    elseif(SOFTDPU_SANITIZE STREQUAL "thread")
        return()
    endif()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
        PROPERTIES ${labels} ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# softdpu_add_pytest(FILE...): tests that drive the built programs, or compile programs of their own against them.
function(softdpu_add_pytest)
    if(unit_tests_only)
        return()
    endif()
    find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
    foreach(file IN LISTS ARGN)
        cmake_path(GET file STEM name)
        add_test(NAME ${name} COMMAND "${PYTEST}" -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
        set_tests_properties(${name} PROPERTIES
            ENVIRONMENT "SOFTDPU_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
    endforeach()
endfunction()

# softdpu_add_fuzz_test(NAME FILE [PARSER...]): builds FILE and the parsers' sources (below src/) with libFuzzer, as
# tests/bin/NAME, and runs it briefly from a fixed seed.
function(softdpu_add_fuzz_test name file)
    if(unit_tests_only)
        return()
    endif()
    add_library(${name} OBJECT ${file})  # For the compiler's and clang-tidy's checks.
    target_link_libraries(${name} PRIVATE softdpu_runtime)
    list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/src/")
    add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/fuzz.sh" "${PROJECT_BINARY_DIR}" ${name}
                                  "${CMAKE_CURRENT_SOURCE_DIR}/${file}" ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS build)
endfunction()

softdpu_add_test(core_test LABELS threaded LIBRARIES doca_erasure_coding SOURCES
    runtime/core/bitfield_test.cpp runtime/core/buf_test.cpp runtime/core/context_test.cpp runtime/core/graph_test.cpp runtime/core/log_test.cpp
    runtime/core/mmap_test.cpp runtime/core/notification_test.cpp runtime/device/device_test.cpp)
softdpu_add_test(argp_test SOURCES libs/argp/argp_test.cpp LIBRARIES doca_argp)
softdpu_add_test(ec_test LABELS threaded LIBRARIES doca_erasure_coding isal::isal rapidcheck SOURCES
    libs/ec/coding_test.cpp libs/ec/refusal_test.cpp)
add_subdirectory(libs/ec/kernels)
add_subdirectory(runtime/link)
add_subdirectory(libs/dma)
add_subdirectory(libs/comch)
if(SOFTDPU_CORE_TESTS_ONLY)
    return()
endif()

add_subdirectory(runtime/diag)
add_subdirectory(libs/rdma)
if(SOFTDPU_CRYPTO AND SOFTDPU_COMPRESS)
    add_subdirectory(libs/codecs)
endif()
add_subdirectory(libs/comm_channel)
if(NOT unit_tests_only)
    add_subdirectory(runtime/life)
endif()
add_subdirectory(libs/flow)
add_subdirectory(releases/doca_2_0)
add_subdirectory(tools/preload)
if(SOFTDPU_DPDK)
    add_subdirectory(libs/dpdk_bridge)
endif()
add_subdirectory(services/openmp)
if(SOFTDPU_GRPC)
    add_subdirectory(services/orchestrator)
endif()
if(SOFTDPU_UROM)
    add_subdirectory(libs/urom)
    add_subdirectory(services/urom)
    if(NOT unit_tests_only)
        add_subdirectory(soak)
    endif()
endif()

if(NOT unit_tests_only)
    add_executable(golden_parity abi/golden_parity.cpp)
    target_link_libraries(golden_parity PRIVATE softdpu_test_support doca_erasure_coding)
    set_target_properties(golden_parity PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endif()
softdpu_add_pytest(abi/test_released.py packaging/test_manual.py packaging/test_packages.py packaging/test_units.py)

softdpu_add_pytest(abi/test_abi.py tools/test_softdpu.py tools/test_doca_caps.py examples/test_ec_demo.py
                   examples/test_host_and_dpu.py tools/test_flow_dpa_perf.py tools/test_layers.py
                   tools/test_header_comments.py abi/test_absent.py)
