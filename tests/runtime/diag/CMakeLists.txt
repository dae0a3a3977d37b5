set(examples "${PROJECT_SOURCE_DIR}/examples/debugging")

# The tests read their own files and lines in stack traces.
add_compile_options(-g -O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

add_library(example_copier STATIC "${examples}/copier.c")
target_include_directories(example_copier PUBLIC "${examples}")
target_link_libraries(example_copier PUBLIC doca_dma)
foreach(file copies.c misuse.c "${examples}/assumed_order.c" "${examples}/ignored_error.c"
             "${examples}/late_progress.c" "${examples}/reused_source.c")
    cmake_path(GET file STEM name)
    add_executable(${name} "${file}")
    target_link_libraries(${name} PRIVATE example_copier)
endforeach()
target_sources(misuse PRIVATE misuse_flow.c)
target_link_libraries(misuse PRIVATE doca_erasure_coding doca_flow_dpa_provider Threads::Threads)

softdpu_add_pytest(test_checks.py)
softdpu_add_pytest(test_faults.py test_verdict.py test_settings.py USES softdpu copies)
softdpu_add_pytest(test_trace.py USES softdpu copies softdpu_dpu_demo)
if(SOFTDPU_UROM AND SOFTDPU_GRPC)
    add_executable(urom_client urom_client.c)
    target_link_libraries(urom_client PRIVATE softdpu_urom_ops)
    softdpu_add_pytest(test_sweep.py EXTENDED)
endif()

# With everything on, so that the sanitizers see the diagnostics at work.
add_dependencies(threaded_tests copies)
add_dependencies(unit_tests copies)
add_test(NAME copies_with_all_diagnostics COMMAND copies 200 15 quiet)
set_tests_properties(copies_with_all_diagnostics PROPERTIES ENVIRONMENT
    "SOFTDPU_CHECK=abort;SOFTDPU_SEED=1;SOFTDPU_STATS=on;SOFTDPU_TRACE=/dev/null;SOFTDPU_THREADS=2;SOFTDPU_FAULT=task:delay=1ms:p=0.1,device:lost:nth=2900")
