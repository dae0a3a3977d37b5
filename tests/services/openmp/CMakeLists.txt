set(files test_compiler.py test_device_pointers.py test_map_clauses.py test_offload.py test_omp_life.py)
softdpu_add_pytest(${files} test_omp_names.py SELECT "not aarch64"
    USES softdpu softdpu_guard omptarget_19 omptarget_22 softdpu_omp_device softdpu_omp_service)
softdpu_add_pytest(${files} EXTENDED SUFFIX _aarch64 SELECT aarch64)
