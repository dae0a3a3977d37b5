configure_file(bench.py "${PROJECT_BINARY_DIR}/bin/softdpu_bench_openmp" @ONLY)
