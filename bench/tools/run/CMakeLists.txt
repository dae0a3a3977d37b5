add_executable(run_bench_program program.c)
target_link_libraries(run_bench_program PRIVATE doca_dma)

softdpu_add_benchmark(run SOURCES main.cpp LIBRARIES softdpu_headers)
add_dependencies(softdpu_bench_run run_bench_program softdpu)
